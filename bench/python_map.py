"""2,000 model calls from one `wf.map`, 64 at a time. Time `cairn run` on it against a server that answers at once."""

from typing import Any

from cairn import Workflow, agent_step


async def run(wf: Workflow, inputs: Any) -> int:
    async def label(index: int) -> Any:
        result = await agent_step(wf, phase="label", prompt=f"Label item {index}", tools=[], outputs={"label": "str"})
        return result["fields"]["label"]

    labels = await wf.map(label, range(2000), phase="label", concurrency=64)
    return len(labels) - len(labels.failures)
