"""One model turn that leaves a file."""

from typing import Any

from cairn import Workflow, agent_step


async def run(wf: Workflow, inputs: Any) -> None:
    prompt = "Write a checklist of three short points for reviewing a document."
    await agent_step(wf, phase="main", name="write", prompt=prompt, tools=[], out="checklist.md")
