"""Embed the same chunks with Cairn and with sentence-transformers, and compare.

Run `python bench/embedding/compare.py` where sentence-transformers is installed.
It fails if the two disagree about any chunk.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHUNKS = 500
LEAST_COSINE = 0.999
SENTENCES = [
    "The pump in hall {} needs a new bearing before the next inspection.",
    "Invoice {} is due within thirty days, and interest accrues after that.",
    "Employees may carry over {} days of leave with their manager's consent.",
    "Either party may end this agreement on {} weeks' written notice.",
    "第{}号生产线的温度传感器需要每月校准一次。",
    "本季度的销售额比去年同期增长了百分之{}。",
    "Die Lieferung {} verzögert sich wegen eines Streiks im Hafen.",
]


def make_chunks() -> list[str]:
    """One to six sentences each, so that sentence-transformers cuts none."""
    chance = random.Random(1)
    return [
        " ".join(
            sentence.format(chance.randrange(100)) for sentence in chance.choices(SENTENCES, k=chance.randint(1, 6))
        )
        for _ in range(CHUNKS)
    ]


def main() -> None:
    """Print each side's speed, and the least cosine between their vectors."""
    chunks = make_chunks()
    command = "cargo run -q --release -p cairn-embedded --example embedding-speed"
    ours = json.loads(
        subprocess.run(
            sys.argv[1:] or command.split(),
            input=json.dumps(chunks).encode(),
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parent,
            check=True,
        ).stdout
    )

    model = SentenceTransformer(MODEL, device="cpu")
    model.encode(chunks[:8])
    start = time.perf_counter()
    theirs = model.encode(chunks, normalize_embeddings=True)
    seconds = time.perf_counter() - start

    tokens = sum(len(ids) for ids in model.tokenizer(chunks)["input_ids"])
    cosine = (np.array(ours["vectors"]) * theirs).sum(axis=1).min()
    print(f"{CHUNKS} chunks of {tokens / CHUNKS:.0f} tokens on average")
    print(f"Cairn: {CHUNKS / ours['seconds']:.0f} chunks/s")
    print(f"Cairn's first vector: {ours['loading']:.2f} s")
    print(f"sentence-transformers: {CHUNKS / seconds:.0f} chunks/s")
    print(f"least cosine: {cosine:.5f}")
    if cosine < LEAST_COSINE:
        sys.exit("the vectors disagree")


if __name__ == "__main__":
    main()
