"""Exact, aligned, padded training batches from text corpora, and predictions back into files."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import DataError as DataError
    from .errors import Error as Error

__version__ = "0.1.0"

# Modules are imported at first use, which keeps `import batchloom` and the command line quick.
_HOMES = {
    "Arrays": "arrays",
    "Batch": "batch",
    "CharsMap": "normalization",
    "Corpus": "corpus",
    "DataError": "errors",
    "Dataset": "dataset",
    "Error": "errors",
    "Labels": "labels",
    "Loader": "loader",
    "Predictions": "predictions",
    "Tokenizer": "tokenizer",
    "Vocab": "vocab",
    "normalize": "normalization",
    "read": "corpus",
}


def __getattr__(name: str) -> object:
    if name == "encoders":
        return importlib.import_module(".encoders", __name__)
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
