"""The commands that turn a corpus into text: `filter` and `tokenize`."""

from __future__ import annotations

import os
from argparse import Namespace

from .._display.strings import counted
from .._native import call
from .._sources import arrow_format, encoding_name
from ..corpus import read
from . import options as shared
from .options import Commands, UsageError
from .preparing import tell_skipped
from .streams import expanded, output, tell


def add_filter(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "filter",
        _filter,
        "[FILE ...] [--max-words N] [-t NAME] [--max-pieces N] [-o FILE] [options]",
        "filter train.conllu --min-words 3 --max-words 100 -o short.conllu",
        "filter -t google-bert/bert-base-cased --max-pieces 128 < train.conllu > short.conllu",
    )
    shared.add_inputs(parser)
    shared.add_output(parser)
    add = parser.add_argument_group("the lengths to keep, ends included").add_argument
    for flags in (
        ["--min-words"],
        ["--max-words"],
        ["--min-pieces"],
        ["--max-pieces", "--max-length"],
    ):
        add(*flags, type=shared.positive, default=0, metavar="N")
    shared.add_tokenizer(parser, required=False)
    shared.add_reading(parser)


def _filter(options: Namespace) -> None:
    """Keep the examples of some lengths, each with its own bytes.

    Pieces include the special tokens. With a tokenizer and no bound on pieces, the model's
    limit applies. The words of raw text are parted by white space.
    """
    words = {"least": options.min_words, "most": options.max_words}
    pieces = {"least": options.min_pieces, "most": options.max_pieces}
    tokenizer = shared.tokenizer_of(options) if options.tokenizer else None
    if any(pieces.values()) and tokenizer is None:
        raise UsageError("counting pieces needs a tokenizer; name one with --tokenizer")
    if not any(pieces.values()) and tokenizer is not None:
        pieces["most"] = tokenizer.max_length or 0
    if not any([*words.values(), *pieces.values(), options.skip_malformed]):
        raise UsageError("there is no limit to filter by; give --max-words or --max-pieces")
    if any(0 < bounds["most"] < bounds["least"] for bounds in (words, pieces)):
        raise UsageError("the least length is above the greatest, so nothing would be kept")
    corpus = shared.corpus_of(options)
    kept = call(
        "command.filter",
        corpus=corpus._handle,
        tokenizer=None if tokenizer is None else tokenizer._handle,
        words=words,
        pieces=pieces,
        output=output(options.output),
    )
    tell_skipped(corpus, options)
    tell(f"kept {kept:,} of {counted(len(corpus), 'example')}")


def add_tokenize(commands: Commands) -> None:
    parser = shared.command(
        commands,
        "tokenize",
        _tokenize,
        "[FILE ...] -t NAME [--pieces] [-o FILE] [options]",
        "tokenize -t google-bert/bert-base-cased --pieces < text.txt",
        "tokenize reviews.jsonl --text review -t spiece.model -o reviews.ids",
    )
    shared.add_inputs(parser)
    shared.add_output(parser)
    parser.add_argument("--pieces", action="store_true", help="write pieces in place of ids")
    parser.add_argument("--no-special", action="store_true", help="add no special tokens")
    shared.add_tokenizer(parser, required=True)
    shared.add_reading(parser, skipping=False)


def _tokenize(options: Namespace) -> None:
    """Write a line of token ids for each line or example.

    Plain text is tokenized line for line, empty ones too, as it arrives and in bounded
    memory. A pipe is plain text unless --format says otherwise. Nothing is cut or split.
    """
    tokenizer, inputs = shared.tokenizer_of(options), shared.inputs_of(options)
    paths = expanded(inputs)
    if _is_lines(options, paths):
        source: dict[str, object] = {"paths": paths, "encoding": encoding_name(options.encoding)}
    else:
        source = {"corpus": shared.corpus_of(options, inputs)._handle}
    call(
        "command.tokenize",
        tokenizer=tokenizer._handle,
        pieces=options.pieces,
        special_tokens=not options.no_special,
        output=output(options.output),
        **source,
    )


def _is_lines(options: Namespace, paths: list[str]) -> bool:
    if options.words or options.text or options.columns or options.unit not in (None, "line"):
        return False
    if options.format or options.unit or not os.path.isfile(paths[0]):
        return options.format in (None, "text")
    if any(map(arrow_format, paths)):
        return False
    files = (read(p, stream=True, encoding=options.encoding) for p in filter(os.path.isfile, paths))
    return all(file.format in (None, "text") for file in files)
