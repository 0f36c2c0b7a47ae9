"""The cost of importing batchloom, of `--help`, and of the command line over the Python API.

Each figure is a whole process, start-up included. Arguments pick jobs, as in the other scripts.
"""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Job, main, scratch_file, treebanks
from huggingface_hub import hf_hub_download
from texts import paragraphs

API = "import sys, batchloom as bl; corpus, tokenizer, out = sys.argv[1:]\n"
LOAD = "t = bl.Tokenizer.load(tokenizer); c = bl.read(corpus)\n"


def python(*arguments, reads=None):
    """A contender that runs the interpreter in a folder of its own, and gives a file of that."""

    def contender(corpus=None):
        folder = tempfile.TemporaryDirectory()
        names = {}
        if corpus:
            tokenizer = hf_hub_download("google-bert/bert-base-cased", "tokenizer.json")
            names = {"CORPUS": corpus(), "TOKENIZER": tokenizer}
        command = [sys.executable, *(names.get(argument, argument) for argument in arguments)]

        def work():
            subprocess.run(command, cwd=folder.name, check=True, capture_output=True)
            return folder, reads

        return work

    return contender


def digest(_, result):
    folder, reads = result
    return reads and reads(Path(folder.name, "out"))


def against_api(name, corpus, command, code, reads):
    contenders = {
        "batchloom": python(
            "-m", "batchloom", *command.split(), "CORPUS", "-o", "out", reads=reads
        ),
        "the Python API": python("-c", API + code, "CORPUS", "TOKENIZER", "out", reads=reads),
    }
    return Job(name, contenders, digest, (corpus,), target=round(1 / 1.2, 2))


def rows(folder):
    import batchloom as bl

    hashed = hashlib.sha256()
    for batch in bl.Loader(bl.Dataset.load(folder), 256):
        for array in batch.values():
            hashed.update(array)
    return hashed.hexdigest()


def all_treebanks():
    return treebanks("")


def ten_lines():
    def make():
        return "".join(f"This is line {n}.\n" for n in range(10)).encode()

    return scratch_file("ten-lines.txt", make)


def large_text():
    # One of the dictionaries has no paragraphs, and would be a single line.
    def make():
        return "".join(f"{p}\n" for p in paragraphs("large English") if len(p) < 1 << 16).encode()

    return scratch_file("lines-large-english.txt", make)


NUMPY = {"import numpy": python("-c", "import numpy")}
JOBS = [
    Job("Import", {"batchloom": python("-c", "import batchloom"), **NUMPY}, digest),
    Job("Help", {"batchloom": python("-m", "batchloom", "--help"), **NUMPY}, digest, target=0.5),
    against_api(
        "Encode treebanks",
        all_treebanks,
        "encode -t TOKENIZER -l upos",
        LOAD + "bl.Dataset(c, t, bl.Labels.fit(c, 'upos')).save(out)",
        rows,
    ),
    against_api(
        "Encode text", large_text, "encode -t TOKENIZER", LOAD + "bl.Dataset(c, t).save(out)", rows
    ),
    against_api(
        "Encode ten lines",
        ten_lines,
        "encode -t TOKENIZER",
        LOAD + "bl.Dataset(c, t).save(out)",
        rows,
    ),
    against_api(
        "Fit labels",
        all_treebanks,
        "labels -l EditTree()",
        "bl.Labels.fit(corpus, bl.encoders.EditTree()).save(out)",
        Path.read_bytes,
    ),
    against_api(
        "Count words", large_text, "vocab", "bl.Vocab.count(corpus).save(out)", Path.read_bytes
    ),
    # The API has no way to write ids as text, so it saves them in binary, which is less work.
    Job(
        "Tokenize",
        {
            "batchloom": python(
                *["-m", "batchloom", "tokenize", "CORPUS", "-t", "TOKENIZER", "-o", "out"],
                reads=lambda path: hash(tuple(map(int, path.read_bytes().split()))),
            ),
            "the Python API": python(
                "-c",
                API + "lines = open(corpus, encoding='utf-8').read().split('\\n')[:-1]\n"
                "bl.Tokenizer.load(tokenizer).encode_batch(lines).ids.tofile(out)",
                *["CORPUS", "TOKENIZER", "out"],
                reads=lambda path: hash(tuple(memoryview(path.read_bytes()).cast("i"))),
            ),
        },
        digest,
        (large_text,),
        target=round(1 / 1.2, 2),
    ),
]

if __name__ == "__main__":
    main(JOBS)
