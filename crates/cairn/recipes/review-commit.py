"""A draft, a person's review, and a step that runs only once the draft is approved."""

from typing import Any

from cairn import Workflow, agent_step, human_gate, sandbox_node


async def run(wf: Workflow, inputs: Any) -> str:
    prompt = "Announce in two sentences that the office is closed on Friday."
    while True:
        await agent_step(wf, phase="draft", prompt=prompt, tools=[], out="announcement.md")
        draft = wf.read("announcement.md")
        choices = ["approve", "revise", "reject"]
        decision = await human_gate(wf, phase="review", title="Publish this?", summary=draft, allow=choices)
        if decision.choice != "revise":
            break
        prompt = f"Rewrite this announcement. {decision.input}\n\n{draft}"

    if decision.choice == "approve":
        await sandbox_node(wf, phase="commit", run="mkdir -p published && cp announcement.md published/")
    return decision.choice
