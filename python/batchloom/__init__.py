"""Exact, aligned, padded training batches from text corpora, and predictions back into files."""

import importlib

from . import encoders
from .batch import Batch
from .corpus import Corpus, read
from .dataset import Dataset
from .errors import DataError, Error
from .labels import Labels
from .loader import Loader
from .normalization import CharsMap, normalize
from .tokenizer import Encoded, Tokenizer
from .vocab import Vocab

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "CharsMap",
    "Corpus",
    "DataError",
    "Dataset",
    "Encoded",
    "Error",
    "Labels",
    "Loader",
    "Tokenizer",
    "Vocab",
    "encoders",
    "normalize",
    "read",
]

_HOMES = {"Arrays": "arrays", "Predictions": "predictions"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
