"""A model's output, taken back to words, scores and files."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._delivery import LeftPadded
from ._native import Handle, Lease, StrPath, call
from ._ranks import data_place, is_mesh, started_distributed
from ._sources import arrow_format
from .batch import Batch
from .report import Note, Scores

if TYPE_CHECKING:
    from .dataset import Dataset

# What a batch or a model's output may hold beside predictions. Any other name is a slip.
_NOT_PREDICTIONS = frozenset(
    {"input_ids", "attention_mask", "token_type_ids", "position_ids", "index", "lengths", "offsets"}
    | {"word_mask", "word_ids", "word_starts", "word_counts", "char_ids", "char_first", "char_last"}
    | {"loss", "hidden_states", "attentions", "past_key_values"}
)


class Span(NamedTuple):
    """An entity: a range of words, or of code points in raw text. The end is excluded.

    >>> span = bl.Span(3, 6, "LOC")
    >>> "to Rio"[span.start : span.end]
    'Rio'
    """

    start: int
    end: int
    label: str


class Predictions:
    """Collects a model's output for a dataset, in any order, and gives one prediction per word.

    Scores, files and examples need every row, once. What the dataset skipped or cut off has no
    prediction: it counts as wrong, and is written as `_`.

    >>> words = bl.Corpus.from_words([["a", "b"]]).with_column("pos", [["DET", "NOUN"]])
    >>> dataset = bl.Dataset(words, bl.Tokenizer.bytes(), bl.Labels.fit(words, pos="pos"))
    >>> predictions = bl.Predictions(dataset)
    >>> predictions.add([0], [[1, 1]])
    >>> predictions[0], predictions.score()
    ({'pos': ['NOUN', 'NOUN']}, {'pos': {'accuracy': 0.5}})
    """

    def __init__(self, dataset: Dataset) -> None:
        if not hasattr(type(dataset), "sources"):
            raise TypeError(f"Predictions needs a Dataset in memory, not {type(dataset).__name__}")
        self._examples = len(dataset.corpus)
        described = call("predictions.new", dataset=dataset._with_corpus)
        self.dataset = dataset
        self._handle = Handle(described["handle"])
        self._keys: list[str] = [output["name"] for output in described["outputs"]]
        self._decoded: dict[int, Lease] = {}

    @classmethod
    def from_output(cls, dataset: Dataset, output: Any) -> Predictions:
        """Take all rows in order, padded on the right to any width, as `Trainer.predict` does.

        >>> labels = bl.Labels.from_classes("mood", ["sad", "glad"])
        >>> texts = bl.Corpus.from_texts(["Hooray!", "Alas."])
        >>> dataset = bl.Dataset(texts, bl.Tokenizer.bytes(), labels, annotated=False)
        >>> list(bl.Predictions.from_output(dataset, [[0.1, 0.9], [0.8, 0.2]]))
        [{'labels': 'glad'}, {'labels': 'sad'}]
        """
        predictions = cls(dataset)
        if hasattr(output, "label_ids"):
            _check_order(dataset, output.label_ids)
            output = output.predictions
        predictions.add(np.arange(len(dataset)), output)
        return predictions

    def add(self, batch_or_index: Any, output: Any) -> None:
        """Take the output for a batch, or for the row numbers of a batch padded on the right.

        `output` is class ids shaped like the labels, or scores with one more axis, as an array or
        a tensor of any type on any device. An id of -100 is no prediction. For several label sets
        it is a dict by name, or a tuple in their order.
        """
        index, mask = batch_or_index, None
        if isinstance(batch_or_index, Mapping):
            batch = batch_or_index if isinstance(batch_or_index, Batch) else Batch(batch_or_index)
            index, mask = batch.index, batch.get("attention_mask")
        elif isinstance(output, Batch):
            mask = output.get("attention_mask")
        left = isinstance(index, LeftPadded) or self.dataset._delivery.pads_left
        index = _to_numpy(index)
        if index.ndim != 1 or (index.size and index.dtype != np.int64):
            raise TypeError("add takes a batch, or a list of the row numbers that batch.index has")
        call(
            "predictions.add",
            predictions=self._handle,
            dataset=self.dataset._with_corpus,
            index=index,
            left=left,
            mask=None if mask is None else _describe(_to_numpy(mask).astype(np.int64, copy=False)),
            outputs={key: _describe(array) for key, array in self._by_key(output).items()},
        )
        self._decoded = {}

    def _by_key(self, output: Any) -> Mapping[str, Any]:
        keys = self._keys
        if isinstance(output, Mapping):
            if "logits" in output and not any(key in output for key in keys):
                return self._by_key(output["logits"])
            return {k: v for k, v in output.items() if k in keys or k not in _NOT_PREDICTIONS}
        if isinstance(output, tuple) and len(output) >= len(keys):
            return dict(zip(keys, output, strict=False))
        if len(keys) > 1:
            raise ValueError(f"there are several outputs; give a dict with the keys {keys}")
        return {keys[0]: output}

    def merge(self, *others: Predictions | Iterable[Predictions]) -> Predictions:
        """Add the rows of other predictions for an equal dataset, and return these.

        >>> labels = bl.Labels.from_classes("mood", ["sad", "glad"])
        >>> texts = bl.Corpus.from_texts(["Hooray!", "Alas."])
        >>> dataset = bl.Dataset(texts, bl.Tokenizer.bytes(), labels, annotated=False)
        >>> first, second = bl.Predictions(dataset), bl.Predictions(dataset)
        >>> first.add([0], [1]), second.add([1], [0])
        (None, None)
        >>> first.merge(second)[1]
        {'labels': 'sad'}
        """
        for given in others:
            for other in [given] if isinstance(given, Predictions) else given:
                if not isinstance(other, Predictions):
                    raise TypeError(f"merge takes Predictions, not {type(other).__name__}")
                self._merge(other._handle)
        return self

    def gather(self, group: Any = None) -> Predictions:
        """Merge the rows of all ranks of `torch.distributed`, and return these predictions.

        Every rank must call it. Only the guesses travel, where a pickle also holds the dataset.
        `group` is as in `Loader`: ranks that had the same batches count once. Without
        `torch.distributed` it does nothing.
        """
        distributed, place = started_distributed(), data_place(group)
        if distributed and place:
            among = None if is_mesh(group) else group
            shares: list[Any] = [None] * distributed.get_world_size(among)
            distributed.all_gather_object(shares, (place[0], self._handle), among)
            for rank, share in dict(shares).items():
                if rank != place[0]:
                    self._merge(share)
        return self

    def _merge(self, other: Handle) -> None:
        dataset = self.dataset._with_corpus
        call("predictions.merge", predictions=self._handle, dataset=dataset, other=other)
        self._decoded = {}

    def _ask(self, operation: str, **arguments: Any) -> Any:
        """Run an operation on the decoded predictions, which are kept until rows are added."""
        decoded, process = self._decoded, os.getpid()
        if process not in decoded:
            dataset = self.dataset._with_corpus
            number = call("predictions.decode", predictions=self._handle, dataset=dataset)
            decoded[process] = Lease(number)
        return call(f"predictions.{operation}", result=decoded[process], **arguments)

    def score(self, *, per_class: bool = False) -> Scores:
        """Compare with the corpus: for each label set, a dict of metrics.

        Classes have `accuracy`, spans `precision`, `recall` and `f1`, and trees `uas` and `las`.
        `per_class` adds `classes`, with each one's `precision`, `recall`, `f1` and `support`.
        """
        return Scores._of(self._ask("score"), self._keys, per_class)

    def write(
        self,
        path: StrPath,
        *,
        only: str | Iterable[str] | None = None,
        overwrite_source: bool = False,
    ) -> None:
        """Write the corpus with the predicted cells replaced, and every other byte as it was.

        A table keeps its own columns, and gains one such as `predicted_label`. Data in memory is
        written in the format that the suffix names.
        `only` names the label sets to write; the other fields keep the corpus's values.

        >>> labels = bl.Labels.fit("dev.conllu", "upos")
        >>> dataset = bl.Dataset("dev.conllu", bl.Tokenizer.bytes(), labels)
        >>> predictions = bl.Predictions(dataset)
        >>> for batch in bl.Loader(dataset, batch_size=4, shuffle=True):
        ...     predictions.add(batch, batch["labels"])
        >>> predictions.write("predicted.conllu")
        >>> bl.read("predicted.conllu").column("upos") == bl.read("dev.conllu").column("upos")
        True
        """
        names = None if only is None else [only] if isinstance(only, str) else list(only)
        path = os.fsdecode(path)
        options = {"path": path, "only": names, "overwrite_source": bool(overwrite_source)}
        if arrow_format(path):
            from . import _arrow_writing

            corpus = self.dataset.corpus._handle
            table, overruled = self._ask("table", corpus=corpus, **options)
            _arrow_writing.write(path, corpus, **table)
        else:
            overruled = self._ask("write", **options)
        for name in overruled or ():
            warnings.warn(
                f"another label set was written to the field of {name!r}; choose with only=",
                stacklevel=2,
            )

    @property
    def repairs(self) -> dict[str, int]:
        """For each label set, how many changes it took to make valid trees, tags and lemmas."""
        counts: dict[str, int] = self._ask("repairs")
        return counts

    def notes(self) -> list[Note]:
        """Each of the `repairs`, with its line in the corpus."""
        return [Note(**note) for note in self._ask("notes")]

    def spans(self, example: SupportsIndex, name: str | None = None) -> list[Span]:
        """The entities of an example. `name` picks one of several label sets that have some.

        >>> labels = bl.Labels.from_classes("ner", ["O", "B-LOC", "I-LOC"])
        >>> texts = bl.Corpus.from_texts(["to Rio"])
        >>> dataset = bl.Dataset(texts, bl.Tokenizer.bytes(), labels, annotated=False)
        >>> bl.Predictions.from_output(dataset, [[0, 0, 1, 1, 2, 2]]).spans(0)
        [Span(start=3, end=6, label='LOC')]
        """
        _, spans = self._example(example)
        if name is None and len(spans) == 1:
            [name] = spans
        if name not in spans:
            raise ValueError(f"name a label set of tags or spans; there are {list(spans)}")
        return spans[name]

    def _example(self, example: SupportsIndex) -> tuple[dict[str, Any], dict[str, list[Span]]]:
        number = operator.index(example)
        if not -len(self) <= number < len(self):
            raise IndexError(f"there is no example {number} among {len(self)}")
        found = self._ask("example", example=number % len(self))
        spans = {name: [Span(**span) for span in listed] for name, listed in found["spans"].items()}
        # Only a Number stands alone as a number, and in JSON 2.0 has become 2.
        return {k: float(v) if isinstance(v, int) else v for k, v in found["values"].items()}, spans

    def __getitem__(self, example: SupportsIndex) -> dict[str, Any]:
        """By label set, the values for an example of the corpus, as `write` would spell them."""
        values, spans = self._example(example)
        return spans | values

    def __len__(self) -> int:
        return self._examples

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[example] for example in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_decoded": {}}

    def __copy__(self) -> Predictions:
        return type(self)(self.dataset).merge(self)

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} examples, outputs={self._keys})"


def compute_metrics(dataset: Dataset, eval_prediction: Any) -> dict[str, float]:
    """Score what a `Trainer` collected. With several label sets, metrics start with their name."""
    if not hasattr(eval_prediction, "label_ids"):
        eval_prediction, label_ids = eval_prediction
        _check_order(dataset, label_ids)
    scores = Predictions.from_output(dataset, eval_prediction).score()
    return {
        f"{name}_{metric}" if len(scores) > 1 else metric: float(value)
        for name, metrics in scores.items()
        for metric, value in metrics.items()
    }


def _check_order(dataset: Dataset, label_ids: Any) -> None:
    if dataset._delivery.regrouped:
        raise ValueError(
            "the Trainer grouped this dataset's rows by length, and its output is in that order; "
            'predict without train_sampling_strategy="group_by_length", on a new Dataset'
        )
    arrays = label_ids if isinstance(label_ids, tuple | list) else [label_ids]
    labels = [_describe(array) for array in arrays if array is not None]
    call("predictions.check_order", dataset=dataset._with_corpus, labels=labels)


def _to_numpy(value: Any) -> NDArray[Any]:
    """An array or a tensor in one of the core's types, which hold all the others exactly."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if narrow else value).numpy()
    array = np.asarray(value)
    if array.dtype.kind in "biu":
        return np.asarray(array, np.int64, order="C")
    if array.dtype.kind != "f" and "float" not in array.dtype.name:
        raise TypeError(f"expected an array or a tensor of numbers, not of {array.dtype}")
    return np.asarray(array, np.float32 if array.itemsize <= 4 else np.float64, order="C")


_TYPE_NAMES = {np.dtype(name): name for name in ("int64", "float32", "float64")}


def _describe(value: Any) -> dict[str, Any]:
    array = _to_numpy(value)
    return {"shape": array.shape, _TYPE_NAMES[array.dtype]: array}
