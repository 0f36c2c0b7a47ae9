"""The objects that tests/stored/v1 was written from, and what is recorded of each."""

import gzip
import json
import random
from pathlib import Path

from helpers import SAMPLE

import batchloom as bl

V1 = Path(__file__).resolve().parent / "stored" / "v1"
TOKENIZERS = ["wordpiece", "byte_level", "sentencepiece", "terms", "bytes"]
PROBES = ["The train left Oslo.", " two  spaces, ß and 東京", ""]


def tokenizer(name):
    return bl.Tokenizer.load(V1 / "tokenizers" / name)


def facts_of(tokenizer):
    roles = [tokenizer.pad_id, tokenizer.unk_id, tokenizer.mask_id, tokenizer.eos_id]
    return {
        "ids": [tokenizer.encode(text) for text in PROBES],
        "pair": tokenizer.encode(*PROBES[:2]),
        "roles": [*roles, tokenizer.special_ids],
        "sizes": [len(tokenizer), tokenizer.max_length],
    }


def write_corpora(folder):
    """Small files in `folder`, the same on every machine."""
    texts = bl.read(SAMPLE / "train.conllu").column("text")
    rows = [{"text": a, "text_pair": texts[-i], "label": i % 2} for i, a in enumerate(texts)]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (folder / "pairs.jsonl").write_text(lines, newline="")
    (folder / "texts.txt").write_text("\n".join(texts) + "\n", newline="")
    (folder / "spans.jsonl").write_bytes((SAMPLE / "spans.jsonl").read_bytes())
    rng = random.Random(0)
    for name, count in ("a.txt", 5000), ("b.txt", 300), ("c.txt", 4000):
        text = "".join(f"{name[0]}{i} {'x' * int(rng.random() * 9)}\n" for i in range(count))
        (folder / name).write_text(text, newline="")


def datasets(folder):
    """By name: how to make each dataset, and the extras that its batches are recorded with."""
    pairs, texts, spans = (folder / name for name in ("pairs.jsonl", "texts.txt", "spans.jsonl"))
    wordpiece, byte_level = tokenizer("wordpiece"), tokenizer("byte_level")
    tags = bl.Labels.load(V1 / "tags.json")
    return {
        "pairs": (bl.Dataset(pairs, wordpiece, bl.Labels.fit(pairs, "label")), []),
        "joined": (bl.Dataset(texts, byte_level, max_length=24, pack="joined"), []),
        "isolated": (bl.Dataset(texts, byte_level, max_length=48, pack="isolated"), []),
        "windows": (bl.Dataset(texts, byte_level, max_length=12, overlap=3), []),
        "aligned": (
            bl.Dataset(spans, wordpiece, bl.Labels.fit(spans, "spans")),
            ["offsets", "word_ids", "word_starts"],
        ),
        "untagged": (bl.Dataset(texts, byte_level, tags, annotated=False), ["offsets", "word_ids"]),
    }


def loaders(folder, tokenizer_of=tokenizer):
    """By name: a function that makes each loader whose state is stored."""
    files = [folder / name for name in ("a.txt", "b.txt", "c.txt")]

    def make(stream, encoding, **order):
        corpus = bl.read(files, stream=stream)
        dataset = bl.Dataset(corpus, tokenizer_of("byte_level"), **encoding)
        return lambda: bl.Loader(dataset, **order, seed=3, shuffle_buffer=1500)

    causal = {"objective": "causal", "shuffle": True}
    isolated = {"max_length": 32, "pack": "isolated"}
    return {
        "stream": make(True, {}, batch_size=64, shuffle=True),
        "stream in order": make(True, {"max_length": 8}, batch_size=64),
        "stream on ranks": make(True, {}, batch_size=32, shuffle=True, rank=1, world_size=2),
        "stream causal": make(True, {"max_length": 8}, max_tokens=500, **causal),
        "stream joined": make(True, {"max_length": 32, "pack": "joined"}, batch_size=16, **causal),
        "stream isolated": make(True, isolated, batch_size=16, **causal),
        "causal": make(False, {"max_length": 8}, max_tokens=500, **causal),
        "isolated": make(False, isolated, batch_size=16, **causal),
    }


def read_record():
    return json.loads(gzip.decompress((V1 / "record.json.gz").read_bytes()))
