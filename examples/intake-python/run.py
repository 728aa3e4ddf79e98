"""Classifies and summarises each upload, asks a person to review the plan, and then files the documents."""

from typing import Any

from cairn import Workflow, agent_step, human_gate


async def run(wf: Workflow, inputs: Any) -> dict[str, int]:
    outputs: dict[str, Any] = {
        "collection": {"type": "str", "enum": wf.config["collections"]},
        "digest": {"type": "str", "description": "a summary in one short sentence"},
    }

    async def classify(path: str) -> Any:
        prompt = "Classify this document and summarise it in one short sentence."
        result = await agent_step(wf, phase="classify", prompt=prompt, attach=path, fit=1000, tools=[], outputs=outputs)
        return result["fields"]

    plans = await wf.map(classify, wf.glob("uploads/**/*"), phase="classify")
    decision = await human_gate(wf, phase="review", title="File these documents?", summary=plans)
    if decision.choice != "approve":
        return {"filed": 0}

    async def file(path: str) -> None:
        plan = decision.rows[path]
        await wf.ingest_to_collection(plan["collection"], path, digest=plan["digest"], phase="file")

    filed = await wf.map(file, decision.rows, phase="file")
    return {"filed": len(filed) - len(filed.failures)}
