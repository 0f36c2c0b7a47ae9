"""The commands that report: `inspect` and `score`."""

from __future__ import annotations

import dataclasses
import itertools
import sys
from argparse import Namespace
from collections import Counter
from typing import Any

from .._display.strings import counted
from .._native import call
from ..corpus import Corpus
from ..dataset import Dataset
from ..errors import DataError
from ..labels import Labels
from ..report import Note, Scores, place
from ..tokenizer import Tokenizer
from . import options as shared
from .options import Commands, UsageError
from .streams import STANDARD, in_flags, print_json

# The kinds of note that would stop a training run.
_FATAL = ("error", "malformed")
_WENT_ON = "\nTo list every place, the check went on past the errors by skipping or replacing."
_TREEBANK_SETS = {  # by field
    "upos": "upos",
    "xpos": "xpos",
    "feats": "feats",
    "lemma": "lemma=EditTree()",
    "head": "Heads()",
}
_LABEL_FIELDS = ["tag", "tags", "ner", "ner_tags", "label", "labels", "spans", "entities"]


def add_inspect(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "inspect",
        _inspect,
        "[FILE ...] [-t NAME] [-l SPEC ...] [--json] [options]",
        "inspect train.conllu",
        "inspect train.conllu -t google-bert/bert-base-cased -l upos --max-length 128",
        "inspect dev.conllu -t google-bert/bert-base-cased -l labels.json --json",
    )
    shared.add_inputs(parser)
    shared.add_label_sets(parser)
    parser.add_argument("--json", action="store_true", help="print the same as JSON")
    parser.add_argument("--strict", action="store_true", help="exit with 1 for any note at all")
    shared.add_tokenizer(parser, required=False)
    shared.add_encoding(parser)
    shared.add_reading(parser, skipping=False)
    parser.set_defaults(skip_malformed=True)


def _inspect(options: Namespace) -> int:
    """Check a corpus, alone or against a tokenizer and labels, and list every problem.

    The exit code is 1 if training with the same options would stop with an error.
    What would only be split, skipped or replaced is listed too, with its line.
    """
    from .._display import views

    if options.labels and not options.tokenizer:
        raise UsageError("labels are checked on a tokenizer's pieces; name one, or `-t bytes`")
    if (options.max_words or isinstance(options.max_length, int)) and not options.tokenizer:
        raise UsageError("limits are checked on a tokenizer's rows; name one, or `-t bytes`")
    tokenizer = shared.tokenizer_of(options) if options.tokenizer else None
    result: dict[str, Any] = {"version": 1, "corpus": None, "dataset": None}
    errors: list[DataError] = []
    pages, notes = [], []
    try:
        corpus = shared.corpus_of(options)
        summary = call("summary.corpus", corpus=corpus._handle)
        result["corpus"] = {"examples": len(corpus), "format": corpus.format} | summary
        result["corpus"]["fields"] = corpus.fields
        pages = [views.corpus_page(corpus, summary)]
        notes = [Note(**note) for note in call("summary.notes", corpus=corpus._handle)]
        if tokenizer is not None:
            dataset = _encode_anyway(corpus, tokenizer, options, errors)
            report, summary = dataset.report(), call("summary.dataset", dataset=dataset._handle)
            notes, report = report.notes, dataclasses.replace(report, notes=[])
            result["dataset"] = {k: v for k, v in vars(report).items() if k != "notes"} | summary
            pages[0].blocks = pages[0].blocks[:1]
            pages.append(views.dataset_page(report, summary))
    except DataError as error:
        errors.append(error)

    notes = [*dict.fromkeys(map(_as_note, errors)), *notes]
    notes = [note._replace(detail=in_flags(note.detail)) for note in notes]
    problems = sum(note.kind in _FATAL for note in notes)
    ok = not (notes if options.strict else problems)
    if options.json:
        counts = Counter(note.kind for note in notes)
        print_json(result | {"ok": ok, "counts": counts, "notes": [n._asdict() for n in notes]})
    else:
        parts = [*pages, *views.note_lists(notes, most=None)]
        verdict = f"{counted(problems, 'error')}, {counted(len(notes) - problems, 'note')}"
        if errors and result["dataset"]:
            verdict += _WENT_ON
        print(*(part.text() for part in parts), verdict, sep="\n\n")
    return 0 if ok else 1


def _as_note(error: DataError) -> Note:
    detail = str(error).removeprefix(f"{place(error.path, error.line)}: ")
    return Note("error", detail, error.path, error.line)


def _encode_anyway(
    corpus: Corpus, tokenizer: Tokenizer, options: Namespace, errors: list[DataError]
) -> Dataset:
    """Encode as asked. Failing that, give way a step at a time, so that notes list all the rest."""
    asked = shared.encoding_of(options)
    skipping: dict[str, Any] = asked | {"overflow": "skip"}
    attempts: list[tuple[Labels | None, dict[str, Any]]] = [(None, asked)]
    if options.labels:
        try:
            labels = shared.labels_of(options.labels, corpus)
            lenient = Labels(call("labels.lenient", labels=labels._handle))
            attempts[:0] = itertools.product([labels, lenient], [asked, skipping])
        except DataError as error:
            errors.append(error)
    for sets, encoding in attempts:
        try:
            return Dataset(corpus, tokenizer, sets, **encoding)
        except DataError as error:
            errors.append(error)
    return Dataset(corpus, tokenizer, **skipping)


def add_score(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "score",
        _score,
        "GOLD PREDICTED [-l SPEC ...] [--per-class] [--json] [options]",
        "score dev.conllu dev.predicted.conllu",
        "score test.conll test.predicted.conll -l tag --per-class --json",
    )
    parser.add_argument("gold", metavar="GOLD", help="the annotated corpus")
    parser.add_argument("predicted", metavar="PREDICTED", help="the same with a model's labels")
    shared.add_label_sets(parser)
    parser.add_argument("--per-class", action="store_true", help="also score each class")
    parser.add_argument("--json", action="store_true", help="print what Predictions.score gives")
    shared.add_reading(parser, skipping=False)


def _score(options: Namespace) -> None:
    """Score a file of predictions against a gold one with the same words or texts.

    Without --labels, a treebank is scored on upos, xpos, feats, lemma and heads, as far as
    it is annotated, and other files on a field with a usual name, such as tag or label.
    A column that equals the gold one throughout is then taken for a copy, and is only named.
    A table's column predicted_FIELD is scored in place of FIELD. Either file may be -.
    """
    from .._display.views import scores_page

    if options.gold == options.predicted == STANDARD:
        raise UsageError("only one of the files can be standard input")
    gold = shared.corpus_of(options, [options.gold])
    predicted = shared.corpus_of(options, [options.predicted])
    labels = shared.labels_of(options.labels or _usual_sets(gold, predicted), gold, named=True)
    files = {"gold": gold._handle, "predicted": predicted._handle}
    found = call("command.score", labels=labels._handle, **files, skip_copies=not options.labels)
    names = [n for n, s in labels.items() if options.labels or set(s.classes) - {"<unknown>"}]
    scores = Scores._of(found, [n for n in names if found[n]["metrics"]], options.per_class)
    if options.json:
        print_json(scores)
    elif scores:
        print(scores_page(scores, None).text())
    if copied := [field for name in names for field in found[name].get("copied", ())]:
        print(
            f"Not scored, since they equal the gold columns throughout: {', '.join(copied)}.\n"
            "To score one all the same, name it with --labels.",
            file=sys.stderr if options.json else sys.stdout,
        )


def _usual_sets(gold: Corpus, predicted: Corpus) -> list[str]:
    sets = {field: field for field in gold.fields if field.lower() in _LABEL_FIELDS}
    if {*_TREEBANK_SETS, "deprel"} <= set(gold.fields):
        sets = _TREEBANK_SETS
    # In a table that has gained predictions, the other columns are still the gold ones.
    if gained := [field for field in gold.fields if f"predicted_{field}" in predicted.fields]:
        sets = {field: spec for field, spec in sets.items() if field in gained}
    if not sets:
        fields = ", ".join(gained or gold.fields)
        raise UsageError(f"name what to score with --labels; the fields are {fields}")
    return list(sets.values())
