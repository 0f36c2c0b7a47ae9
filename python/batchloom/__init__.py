"""Exact, aligned, padded training batches from text corpora, and predictions back into files."""

from . import encoders
from .arrays import Arrays
from .batch import Batch
from .corpus import Corpus, Stream, read
from .dataset import Dataset
from .errors import DataError, Error
from .labels import Labels
from .loader import Loader
from .normalization import CharsMap, normalize
from .predictions import Predictions, Span
from .report import Report, Scores
from .tokenizer import Encoded, Tokenizer
from .vocab import Vocab

__version__ = "0.1.0"

__all__ = [
    "Arrays",
    "Batch",
    "CharsMap",
    "Corpus",
    "DataError",
    "Dataset",
    "Encoded",
    "Error",
    "Labels",
    "Loader",
    "Predictions",
    "Report",
    "Scores",
    "Span",
    "Stream",
    "Tokenizer",
    "Vocab",
    "encoders",
    "normalize",
    "read",
]
