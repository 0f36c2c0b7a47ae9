"""Programs that use batchloom: the C client, the examples and the manual's code."""

import doctest
import importlib
import io
import pkgutil
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import SAMPLE

import batchloom as bl
from batchloom import _library

ROOT = SAMPLE.parent.parent
MODULES = [
    m.name
    for m in pkgutil.walk_packages(bl.__path__, "batchloom.")
    if "._" not in m.name and "libbatchloom" not in m.name
]
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def in_sample(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="links the library by its path")
def test_a_c_program_gets_batches(sample, tmp_path):
    program = tmp_path / "batches"
    flags = "-Wall", "-Werror", "-I", ROOT / "capi", "-o", program
    output_of("cc", ROOT / "tests/c/batches.c", _library.PATH, *flags)
    lines = output_of(program, SAMPLE / "train.conllu", SAMPLE / "tokenizer").splitlines()
    expected = [row for batch in bl.Loader(sample, 4) for row in batch["input_ids"].tolist()]
    assert [list(map(int, line.split())) for line in lines] == expected


def test_the_tagger_example_learns():
    data = SAMPLE / "train.conllu", SAMPLE / "dev.conllu", "--tokenizer", SAMPLE / "tokenizer"
    printed = output_of(sys.executable, ROOT / "examples/train_tagger.py", *data, "--epochs", "30")
    assert float(re.findall(r"accuracy ([\d.]+)", printed)[-1]) > 0.8


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(in_sample, name):
    names = {"bl": bl, "io": io, "np": np}
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not doctest.testmod(
        importlib.import_module(name), extraglobs=names, optionflags=flags
    ).failed


def test_every_public_name_has_an_example():
    encoders = [v for k, v in vars(bl.encoders).items() if isinstance(v, type) and k[0] != "_"]
    encoders = [kind for kind in encoders if bl.encoders.Encoder in kind.__mro__[1:]]
    things = [*(getattr(bl, name) for name in bl.__all__ if name != "encoders"), *encoders]
    assert [thing.__name__ for thing in things if ">>>" not in (thing.__doc__ or "")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_code_runs(in_sample, hub, page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    if any(re.search(r'load\("[\w-]+/[\w.-]+"', block) for block in blocks):
        hub("google-bert/bert-base-cased")
    names = {"__name__": "manual"}
    for block in blocks:
        exec(compile(block, page.name, "exec"), names)
