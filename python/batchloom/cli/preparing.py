"""The commands that make what training needs: `labels`, `encode` and `vocab`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from .._display.strings import counted
from .._native import call
from ..corpus import Corpus, Stream
from ..dataset import Dataset
from ..vocab import Vocab
from . import options as shared
from .options import Commands, UsageError
from .streams import STANDARD, save, tell


def tell_skipped(corpus: Corpus | Stream, options: Namespace) -> None:
    """Say what `--skip-malformed` left out."""
    if not options.skip_malformed:
        return
    notes = call("summary.notes", corpus=corpus._handle)
    if skipped := Counter(note["kind"] for note in notes)["malformed"]:
        tell(f"left out {counted(skipped, 'malformed example')}; `batchloom inspect` lists them")


def add_labels(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "labels",
        _labels,
        "[FILE ...] -l SPEC [-l SPEC ...] [-o FILE] [options]",
        "labels train.conllu -l upos -o labels.json",
        "labels train.conllu -l pos=upos -l 'lemma=EditTree()' -l 'tree=Heads()'",
    )
    shared.add_inputs(parser)
    shared.add_label_sets(parser, required=True)
    shared.add_output(parser)
    shared.add_stream(parser)
    shared.add_reading(parser)


def _labels(options: Namespace) -> None:
    """Learn the classes of some label sets, and save them as JSON.

    The kinds are those of batchloom.encoders, with the same arguments: Column, Number,
    Feature, EditTree, RelativePosition, RelativePOS, Heads, Tags and Spans.
    """
    corpus = shared.corpus_or_stream_of(options)
    labels = shared.labels_of(options.labels, corpus)
    save(options.output, labels.save)
    tell_skipped(corpus, options)
    if options.output != STANDARD:
        sets = (f"{name} has {counted(len(s), 'class', 'classes')}" for name, s in labels.items())
        tell(f"saved {options.output}: {', '.join(sets)}")


def add_encode(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "encode",
        _encode,
        "[FILE ...] -t NAME -o FOLDER [-l SPEC ...] [options]",
        "encode train.conllu -t google-bert/bert-base-cased -l upos -o train",
        "encode dev.conllu -t google-bert/bert-base-cased -l labels.json -o dev",
        "encode 'web/*.jsonl.gz' --stream -t openai-community/gpt2 --pack joined -o web",
    )
    shared.add_inputs(parser)
    add = parser.add_argument
    add(
        "-o", "--output", type=shared.path, required=True, metavar="FOLDER", help="for Dataset.load"
    )
    shared.add_label_sets(parser)
    add("--pack", choices=["joined", "isolated"], help="fill the rows, for language models")
    add("--no-end-token", action="store_true", help="give causal examples no end token")
    add("--chars", metavar="FILE", help="add character ids, from `vocab --chars`")
    add("--aligned", action="store_true", help="also store offsets, and the words of raw text")
    shared.add_stream(parser)
    shared.add_tokenizer(parser, required=True)
    shared.add_encoding(parser)
    shared.add_reading(parser)


def _encode(options: Namespace) -> None:
    """Encode a corpus, and save it as a dataset.

    Sets given as specs are fitted on this corpus. To number the classes of several
    corpora alike, save them with `batchloom labels`, and pass that file.
    """
    if options.output == STANDARD:
        raise UsageError("a dataset is a folder, so it cannot go to standard output; name one")
    tokenizer = shared.tokenizer_of(options)
    corpus = shared.corpus_or_stream_of(options)
    dataset = Dataset(
        corpus,
        tokenizer,
        shared.labels_of(options.labels, corpus) if options.labels else None,
        chars=Vocab.load(options.chars) if options.chars else None,
        pack=options.pack,
        end_token=not options.no_end_token,
        **shared.encoding_of(options),
    )
    dataset.save(options.output, aligned=options.aligned)
    # A stream would have to be encoded again to be counted.
    report = (Dataset.load(options.output) if options.stream else dataset).report()
    facts = [f"{counted(report.examples, 'example')} in {counted(report.rows, 'row')}"]
    facts.append(f"{counted(report.pieces, 'piece')} ({report.unknown_pieces:,} unknown)")
    facts += [f"{kind}: {count:,}" for kind, count in report.counts.items()]
    hint = "; `batchloom inspect` lists their lines" if report.notes else ""
    tell(f"saved {options.output}: {', '.join(facts)}{hint}")


def add_vocab(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "vocab",
        _vocab,
        "[FILE ...] [-o FILE] [options]",
        "vocab train.conllu --min-frequency 2 -o words.json",
        "vocab train.conllu --chars --to term-frequency",
    )
    shared.add_inputs(parser)
    shared.add_output(parser)
    add = parser.add_argument
    add(
        "--to",
        choices=["json", "lines", "term-frequency", "string-map"],
        metavar="FORMAT",
        help="json, lines, term-frequency or string-map; default: lines for a .txt, otherwise json",
    )
    add("--chars", action="store_true", help="count characters, not words")
    add("--min-frequency", type=shared.positive, default=1, metavar="N", help="drop rarer terms")
    add("--max-size", type=shared.positive, metavar="N", help="keep the commonest N")
    shared.add_stream(parser)
    shared.add_reading(parser)


def _vocab(options: Namespace) -> None:
    """Count a corpus's words or characters, and save them as a vocabulary.

    Terms are numbered from 0 by falling frequency. Raw text is split at white space.
    """
    corpus = shared.corpus_or_stream_of(options)
    vocab = Vocab.count(
        corpus,
        "char" if options.chars else "word",
        min_frequency=options.min_frequency,
        max_size=options.max_size,
    )
    save(options.output, lambda path: vocab.save(path, options.to))
    tell_skipped(corpus, options)
    if options.output != STANDARD:
        tell(f"saved {options.output}: {counted(len(vocab), 'term')}")
