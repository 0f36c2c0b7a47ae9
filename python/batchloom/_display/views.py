"""What is shown of each kind of object."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._native import call
from ..batch import Batch
from ..collator import Example
from ..corpus import Corpus
from ..dataset import Dataset
from ..labels import Labels
from ..report import Note, Report, Scores, place
from .blocks import Block, Listing, Page, Table
from .charts import Histogram, Padding
from .interlinear import Interlinear, Stack, Word
from .strings import clip, counted, percent

# The most that is shown of each.
_SETS, _CLASSES, _BARS, _UNKNOWN, _NOTES, _FIELDS, _WORDS, _ROWS = 12, 60, 20, 8, 10, 30, 40, 64


@functools.singledispatch
def view(shown: object) -> Page:
    raise TypeError(f"there is no view of a {type(shown).__name__}")


def _more(total: int, shown: int, where: str = "") -> str:
    return f"and {total - shown:,} more{where}" if total > shown else ""


@view.register
def _corpus(corpus: Corpus) -> Page:
    page = corpus_page(corpus, call("summary.corpus", corpus=corpus._handle))
    sample = call("summary.sample", corpus=corpus._handle)
    notes = [Note(**note) for note in call("summary.notes", corpus=corpus._handle)]
    page.blocks = [*page.blocks, *_sample(**sample), *note_lists(notes)]
    return page


def corpus_page(corpus: Corpus, summary: dict[str, Any]) -> Page:
    """A corpus's size, fields and lengths."""
    kind = "raw text" if summary["raw"] else "pre-split"
    inputs = " and ".join(f'"{clip(name, 40)}"' for name in summary["inputs"])
    facts = [counted(len(corpus), "example"), counted(summary["words"], "word")]
    if inputs:
        facts.append(f"{kind} in {inputs}")
    if corpus.format:
        facts.append(f"read as {corpus.format}")
    fields = [clip(name, 40) for name in corpus.fields]
    blocks: list[Block] = [
        Listing("fields", fields[:_FIELDS], _more(len(fields), _FIELDS), flowing=True)
    ]
    if len(corpus):
        blocks.append(Histogram("words in an example", 0, **summary["lengths"]))
    return Page("Corpus", ", ".join(facts), blocks)


def _sample(places: list[dict[str, Any]], fields: list[dict[str, Any]]) -> list[Block]:
    where = [place(at.get("path"), at.get("line")) for at in places]
    whole = [field for field in fields if not field["per_word"]]
    per_word = [field for field in fields if field["per_word"] and field["name"] != "id"]
    blocks: list[Block] = []
    for example in range(len(places)):
        rows = {f["name"]: f["values"][example] for f in per_word}
        # Whole columns are often left empty.
        rows = {k: v for i, (k, v) in enumerate(rows.items()) if not i or set(v) != {"_"}}
        title = where[example]
        if rows:
            words = [
                Word(clip(text, 24), [Stack([clip(cell, 12) for cell in cells])], number=1)
                for text, *cells in zip(*rows.values(), strict=True)
            ]
            if len(words) > _WORDS:
                words[_WORDS:] = [Word("...", [], faint=True)]
            blocks.append(Interlinear(title, [clip(k, 20) for k in rows], words, wrapped=False))
        if whole:
            cells = [[clip(f["name"], 20), f["values"][example][0]] for f in whole]
            blocks.append(Table("" if rows else title, "<<", cells, most=84, wide=True))
    return blocks


@view.register
def _labels(labels: Labels) -> Page:
    blocks = []
    for name, labelled in list(labels.items())[:_SETS]:
        classes, spec = labelled.classes, labelled._described["spec"]
        kind = spec["kind"].replace("_", " ")
        title = f"{clip(name, 40)}: {kind} of {clip(spec['field'], 40)}"
        title += f", {counted(len(classes), 'class', 'classes')}" * bool(classes)
        items = [f"{i} {clip(text, 48)}" for i, text in enumerate(classes[:_CLASSES])]
        blocks.append(Listing(title, items, _more(len(classes), _CLASSES), flowing=True))
    return Page("Labels", counted(len(labels), "set"), blocks)


@view.register
def _dataset(dataset: Dataset) -> Page:
    if dataset._rows is None:
        return Page("Dataset", "a stream, encoded anew in each pass; report() counts it in one")
    report = dataset.report()
    page = dataset_page(report, call("summary.dataset", dataset=dataset._handle))
    page.blocks = [*page.blocks, *note_lists(report.notes, " in report().notes")]
    return page


def dataset_page(report: Report, summary: dict[str, Any]) -> Page:
    """A dataset's size, lengths, labels and unknown pieces."""
    blocks: list[Block] = []
    if report.rows:
        blocks.append(Histogram("pieces in a row", summary["max_length"], **summary["lengths"]))
    blocks += [_frequencies(**counts) for counts in summary["labels"][:_SETS]]
    if unknown := summary["unknown"][:_UNKNOWN]:
        rows = [
            [clip(u["name"], 30), f"{u['count']:,}", place(u.get("path"), u.get("line"))]
            for u in unknown
        ]
        header = ["text", "times", "first at"]
        blocks.append(Table("the commonest unknown", "<><", rows, header, most=200))
    return Page("Dataset", _totals(report), [*blocks, *_unannotated(report)])


def _frequencies(name: str, classes: int, total: int, commonest: list[dict[str, Any]]) -> Table:
    shown = commonest[:_BARS]
    return Table(
        f"{clip(name, 40)}: {counted(total, 'label')} in {counted(classes, 'class', 'classes')}",
        "<>>",
        [[c["name"], f"{c['count']:,}", percent(c["count"], total)] for c in shown],
        bars=[c["count"] / max(shown[0]["count"], 1) for c in shown],
        footer=_more(classes, _BARS),
    )


def _totals(report: Report) -> str:
    words = f"{counted(report.words, 'word')}, " if report.words else ""
    rate = percent(report.unknown_pieces, report.pieces)
    return (
        f"{counted(report.examples, 'example')} in {counted(report.rows, 'row')}: {words}"
        f"{counted(report.pieces, 'piece')}, {report.unknown_pieces:,} of them unknown ({rate})"
    )


def _unannotated(report: Report) -> list[Block]:
    lines = [f"{k}: {counted(n, 'word')}" for k, n in report.unannotated.items() if n]
    return [Listing("not annotated", lines)] if lines else []


def note_lists(notes: Sequence[Note], rest: str = "", most: int | None = _NOTES) -> list[Block]:
    """A list for each kind of note. `rest` says where to find those that are left out."""
    kinds: dict[str, list[Note]] = {}
    for note in notes:
        kinds.setdefault(note.kind, []).append(note)
    return [
        Listing(
            f"{kind}: {len(listed):,}",
            [str(note) for note in listed[:most]],
            _more(len(listed), most or len(listed), rest),
        )
        for kind, listed in kinds.items()
    ]


@view.register
def _report(report: Report) -> Page:
    blocks = [*_unannotated(report), *note_lists(report.notes, " in .notes")]
    return Page("Report", _totals(report), blocks)


@view.register
def _example(example: Example) -> Page:
    dataset = example.dataset
    found = call("summary.example", dataset=dataset._handle, row=example.index)
    tracks = found["tracks"]
    # The first set of heads becomes arcs, and any other stays as rows.
    at = next((i for i, track in enumerate(tracks) if track["heads"]), len(tracks))
    tree, tracks = tracks[at : at + 2], (tracks[:at] + tracks[at + 2 :])[:_SETS]
    words, piece = [], 0
    for given in found["words"]:
        word = Word(clip(given["text"], 40), [], given["context"], given["number"])
        if tree and (head := tree[0]["labels"][piece]):
            word.head, word.relation = int(head), clip(tree[1]["labels"][piece], 24)
        for id, text in zip(given["ids"], given["pieces"], strict=True):
            labels = [clip(track["labels"][piece], 32) for track in tracks]
            unknown = id == dataset.tokenizer.unk_id
            word.stacks.append(Stack([clip(text, 24), str(id), *labels], unknown))
            piece += 1
        words.append(word)

    facts = [f"row {example.index:,}", counted(found["pieces"], "piece")]
    facts += [f"of which {piece} are shown"] * (piece < found["pieces"])
    if where := place(found["place"].get("path"), found["place"].get("line")):
        facts.append(f"from {where}" if found["place"].get("path") else f"from corpus {where}")
    names = ["word" * any(word.text for word in words), "piece", "id"]
    names += [clip(track["name"], 20) for track in tracks]
    blocks: list[Block] = [Interlinear("", names, words, boxed=True)] if words else []
    if found["whole"]:
        blocks.append(Table("", "<<", found["whole"][:_SETS]))
    return Page("Example", ", ".join(facts), blocks)


@view.register
def _batch(batch: Batch) -> Page:
    rows = [[str(key), *_describe(value)] for key, value in list(batch.items())[:_FIELDS]]
    blocks: list[Block] = [Table("", "<<<", rows, ["key", "shape", "type"])]
    mask: Any = batch.get("attention_mask")
    if len(getattr(mask, "shape", ())) != 2 or 0 in mask.shape:
        return Page("Batch", counted(len(batch), "key"), blocks)
    real = np.asarray(mask.cpu() != 0 if hasattr(mask, "cpu") else mask != 0)
    count, width = real.shape
    runs = [(int(row.argmax()), int(row.sum())) for row in real[:_ROWS]]
    title = "pieces and padding" + f" of the first {_ROWS} rows" * (count > _ROWS)
    padding = percent(real.size - real.sum(), real.size)
    facts = f"{counted(count, 'row')} of {counted(width, 'piece')}, {padding} padding"
    return Page("Batch", facts, [*blocks, Padding(title, runs, width)])


def _describe(value: Any) -> list[str]:
    if not hasattr(value, "shape"):
        return ["", repr(value) if isinstance(value, int) else type(value).__name__]
    device = str(getattr(value, "device", "cpu"))
    return [str(tuple(value.shape)), f"{value.dtype}" + f" on {device}" * (device != "cpu")]


@view.register
def _scores(scores: Scores) -> Page:
    return scores_page(scores, _CLASSES)


def scores_page(scores: Mapping[str, Any], most_classes: int | None) -> Page:
    """Metrics by label set, and then by class."""
    # The dict is the user's, who may have added an epoch to it.
    sets = {str(k): v if isinstance(v, Mapping) else {"": v} for k, v in scores.items()}
    rows = [
        [name, metric, _figure(value)]
        for name, metrics in sets.items()
        for metric, value in metrics.items()
        if metric != "classes"
    ]
    blocks = [Table("", "<<>", rows)]
    columns = ["precision", "recall", "f1", "support"]
    for name, metrics in sets.items():
        if classes := metrics.get("classes"):
            shown = sorted(classes, key=lambda c: -classes[c]["support"])[:most_classes]
            rows = [[c, *(_figure(classes[c][column]) for column in columns)] for c in shown]
            footer = _more(len(classes), len(shown))
            blocks.append(Table(name, "<>>>>", rows, ["class", *columns], footer=footer))
    return Page("Scores", counted(len(sets), "label set"), blocks)


def _figure(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
