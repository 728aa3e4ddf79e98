"""The same step for every upload, in parallel. A later run does only the files that are new or changed."""

from typing import Any

from cairn import Workflow, agent_step


async def run(wf: Workflow, inputs: Any) -> None:
    async def summarise(path: str) -> None:
        prompt = "Summarise this document in one short sentence."
        out = f"summaries/{path}.md"
        await agent_step(wf, phase="summarise", prompt=prompt, attach=path, fit=True, tools=[], out=out)

    await wf.map(summarise, wf.glob("uploads/**/*"), phase="summarise")
