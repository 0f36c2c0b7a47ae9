"""Shared fixtures. Those for real corpora and the model hub skip a test where these are absent."""

import functools
import os
import random
from pathlib import Path

import pytest
from helpers import BERT, SAMPLE

import batchloom as bl

ROOT = Path(__file__).resolve().parent.parent

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def unavailable(reason):
    """Skip the test, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = Path(os.environ.get("BATCHLOOM_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"no corpora in {folder}; set BATCHLOOM_DATA")
    return folder


@pytest.fixture(scope="session")
def hub():
    """`hub(model, filename)` is the path of a file from the model hub."""
    from huggingface_hub import hf_hub_download

    @functools.cache
    def download(model, filename="tokenizer.json"):
        try:
            return Path(hf_hub_download(model, filename))
        except Exception as error:
            unavailable(f"cannot get {filename} of {model}: {error}")

    return download


@pytest.fixture(scope="session")
def bert(hub):
    return bl.Tokenizer.load(hub(BERT))


@pytest.fixture(scope="session")
def sample():
    """The bundled treebank with its tokenizer and part-of-speech labels: 16 rows."""
    corpus = bl.read(SAMPLE / "train.conllu")
    return bl.Dataset(
        corpus, bl.Tokenizer.load(SAMPLE / "tokenizer"), bl.Labels.fit(corpus, "upos")
    )


@pytest.fixture(scope="session")
def numbers():
    """203 labelled rows of many lengths, from a fixed seed."""
    rng = random.Random(0)
    words = [[str(rng.randrange(999)) for _ in range(rng.randint(1, 12))] for _ in range(203)]
    corpus = bl.Corpus.from_words(words).with_column("last", [[w[-1] for w in s] for s in words])
    return bl.Dataset(corpus, bl.Tokenizer.bytes(), bl.Labels.fit(corpus, "last"))


@pytest.fixture
def write(tmp_path):
    """`write(text)` saves text or bytes exactly as given, and returns the path."""

    def write(content, name="corpus.conllu"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
