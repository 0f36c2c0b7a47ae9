"""How time and memory grow at ten times the input, for ordinary input and awkward shapes.

Each size runs in a fresh process, on made-up input. Time is CPU time, and memory is the peak
above what the process held before. Arguments pick the shapes whose names contain them. Linux only.
"""

import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scale import kernel_figure

import batchloom as bl

BERT = "google-bert/bert-base-cased"
TOKENIZERS = {
    "WordPiece": (BERT, "tokenizer.json"),
    "Unigram": ("FacebookAI/xlm-roberta-base", "tokenizer.json"),
    "Unigram .model": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
    "byte-level BPE": ("openai-community/gpt2", "tokenizer.json"),
}
RANDOM = random.Random(0)


def tokenizer(model=BERT, name="tokenizer.json"):
    from huggingface_hub import hf_hub_download

    return bl.Tokenizer.load(hf_hub_download(model, name))


def words(n):
    known = ["".join(RANDOM.choices("etaoinshr", k=RANDOM.randint(2, 8))) for _ in range(5000)]
    return RANDOM.choices(known, k=n)


def save(name, text):
    Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
    return name


def sentence(forms):
    rows = (
        f"{i}\t{form}\t{form}s\tX\t_\t_\t{i - 1}\tdep\t_\t_\n" for i, form in enumerate(forms, 1)
    )
    return "".join(rows) + "\n"


def treebank(n, length, name="x.conllu"):
    forms = words(n)
    return save(name, "".join(sentence(forms[at : at + length]) for at in range(0, n, length)))


def round_trip(path, spec, stream=False, **options):
    """Read, label, encode and batch; then, unless streamed, predict, score and write."""
    pieces = tokenizer()

    def work():
        corpus = bl.read(path, stream=stream)
        dataset = bl.Dataset(corpus, pieces, bl.Labels.fit(corpus, spec), **options)
        predictions = None if stream else bl.Predictions(dataset)
        for batch in bl.Loader(dataset, 32, shuffle=True):
            if predictions is not None:
                predictions.add(batch, batch["labels"])
        dataset.report()
        if predictions is not None:
            predictions.score()
            predictions.write("out" + Path(path).suffix)

    return work


def long_text(family, make, n):
    pieces, text = tokenizer(*TOKENIZERS[family]), make(n)
    return lambda: (pieces.encode(text), pieces.encode_batch([text], offsets=True))


def distinct_labels(n):
    rows = (f"a\t{'B-' if i % 2 else 'I-'}{i}\n" + "\n" * (i % 9 == 0) for i in range(n))
    return round_trip(save("x.conll", "".join(rows)), "tag")


def wide(name, n):
    row = {"text": "a b", **{f"c{k}": k for k in range(n)}}
    if name.endswith(".csv"):
        text = ",".join(row) + "\n" + (",".join(map(str, row.values())) + "\n") * 300
    else:
        text = (json.dumps(row) + "\n") * 300
    path, pieces = save(name, text), bl.Tokenizer.bytes()

    def work():
        corpus = bl.read(path)
        dataset = bl.Dataset(corpus, pieces, bl.Labels.fit(corpus, "c1"))
        predictions = bl.Predictions(dataset)
        for batch in bl.Loader(dataset, 32):
            predictions.add(batch, batch["labels"])
        predictions.write("out.json")  # another format, so every cell is visited

    return work


def tiny_files(stream, n):
    Path("files").mkdir()
    for i, word in enumerate(words(n)):
        save(f"files/{i}.conllu", sentence([word]))
    return round_trip("files", "upos", stream)


def many_spans(n):
    spans = [[5 * i, 5 * i + 4, "X"] for i in range(n)]
    path = save("x.jsonl", json.dumps({"text": "word " * n, "spans": spans}))
    return round_trip(path, bl.encoders.Spans("spans"), overlap=64)


def trees(cells):
    """The input is the arc scores: a square of them."""
    n = round(cells**0.5)
    corpus = bl.read(treebank(n, n))
    labels = bl.Labels.fit(corpus, heads=bl.encoders.Heads())
    dataset = bl.Dataset(corpus, bl.Tokenizer.bytes(), labels)
    # Neighbours prefer each other, so that cycles form again as each is contracted.
    scores = -np.abs(np.arange(1, n + 1)[:, None] - np.arange(n + 1)).astype(np.float32)[None]
    scores[:, :, 0] = -2 * n

    def work():
        predictions = bl.Predictions(dataset)
        predictions.add([0], {"heads": scores})
        predictions.score()

    return work


def malformed(n):
    path = save("x.jsonl", '{"text": "a"}\n{"text": \n' * n)
    return lambda: bl.Dataset(bl.read(path, skip_malformed=True), bl.Tokenizer.bytes()).report()


def ranks(n):
    loader = bl.Loader(bl.Arrays(np.zeros(32 * n + 1)), 32, rank=0, world_size=n)
    return lambda: len(loader)


def letters(n):
    return "".join(RANDOM.choices("etaoinshr", k=n))


def marks(n):
    return "a" + "\u0301\u0323" * (n // 4)


SHAPES = {
    "Ordinary CoNLL-U, words": (100_000, lambda n: round_trip(treebank(n, 20), "upos")),
    "Streamed gzip, words": (
        100_000,
        lambda n: round_trip(treebank(n, 20, "x.conllu.gz"), "upos", stream=True),
    ),
    "One sentence, words": (100_000, lambda n: round_trip(treebank(n, n), "upos", overlap=64)),
    "One streamed sentence, words": (100_000, lambda n: round_trip(treebank(n, n), "upos", True)),
    "One sentence with relative heads, words": (
        30_000,
        lambda n: round_trip(treebank(n, n), bl.encoders.RelativePOS(), max_length=None),
    ),
    **{
        f"One word {kind}, {family}, bytes": (200_000, partial(long_text, family, make))
        for family in TOKENIZERS
        for kind, make in {"of letters": letters, "of accents": marks}.items()
    },
    "Distinct labels": (20_000, distinct_labels),
    "CSV columns": (900, partial(wide, "x.csv")),
    "JSON keys": (900, partial(wide, "x.jsonl")),
    "Tiny files": (2000, partial(tiny_files, False)),
    "Tiny streamed files": (2000, partial(tiny_files, True)),
    "Spans in one text": (30_000, many_spans),
    "Tree decoding, arc scores": (1_000_000, trees),
    "Skipped rows": (20_000, malformed),
    "Ranks": (6000, ranks),
}


def measure(name, n):
    work = SHAPES[name][1](int(n))
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    held, start = kernel_figure("VmRSS"), time.process_time()
    work()
    print(1e3 * (time.process_time() - start), (kernel_figure("VmHWM") - held) / 1e6)


def in_child(name, n):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).resolve(), "--child", name, str(n)]
        return map(float, subprocess.check_output(command, cwd=folder).split())


def main(parts):
    print("| Shape | Size | ms | At ten times | MB | At ten times |\n|---|--:|--:|--:|--:|--:|")
    for name, (n, _) in SHAPES.items():
        if all(part in name for part in parts):
            (ms, mb), (later_ms, later_mb) = in_child(name, n), in_child(name, 10 * n)
            times = f"{ms:,.0f} | {later_ms:,.0f} ({later_ms / ms:.1f}×)"
            sizes = f"{mb:,.0f} | {later_mb:,.0f} ({later_mb / max(mb, 1):.1f}×)"
            print(f"| {name} | {n:,} | {times} | {sizes} |", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main(sys.argv[1:])
