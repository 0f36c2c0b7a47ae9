"""Small inputs and views that many tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).resolve().parent.parent / "examples" / "data"
BERT = "google-bert/bert-base-cased"
THOROUGH = bool(os.environ.get("BATCHLOOM_THOROUGH"))
"""Whether to run the long tests at their full size."""


def conllu(*rows):
    """CoNLL-U text from rows written as "id|form|upos|head"; other rows stay as they are."""
    lines = []
    for row in rows:
        if row.count("|") == 3:
            number, form, upos, head = row.split("|")
            row = "\t".join([number, form, "_", upos, "_", "_", head, "dep", "_", "_"])
        lines.append(row + "\n")
    return "".join(lines)


def as_lists(batches):
    """Batches as plain data, for comparing."""
    return [
        {"index": b.index.tolist(), **{key: np.asarray(v).tolist() for key, v in b.items()}}
        for b in batches
    ]


def order_of(batches):
    """The row numbers of each batch."""
    return [batch.index.tolist() for batch in batches]


def run_python(code, *arguments, timeout=120):
    """Run code in a fresh interpreter, and return what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done.stdout


_WITH_SAMPLE = f"""
import os, random, signal, sys, threading, time
import batchloom as bl
tokenizer = bl.Tokenizer.load({str(SAMPLE / "tokenizer")!r})
path = {str(SAMPLE / "train.conllu")!r}
corpus = bl.read(path)
dataset = bl.Dataset(corpus, tokenizer, bl.Labels.fit(corpus, "upos"))
def status(name):
    return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(name))
"""


def run_with_sample(code, *arguments):
    """`run_python`, with the sample's `path`, `corpus`, `tokenizer` and `dataset` in hand."""
    return run_python(_WITH_SAMPLE + textwrap.dedent(code), *arguments, timeout=280)
