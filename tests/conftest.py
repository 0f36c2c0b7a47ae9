"""Fixtures for what lives outside the repository: real corpora and the model hub."""

import functools
import os
from pathlib import Path

import pytest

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
