"""The options that several commands share, and the objects that they name."""

from __future__ import annotations

import argparse
import os
import re
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .. import encoders
from ..corpus import Corpus, Stream, read
from ..labels import Labels, Spec
from ..tokenizer import Tokenizer
from .streams import STANDARD, plain_name, refuse_to_overwrite, sources

Commands = Any  # what add_subparsers returns has no public name

FORMATS = ["conllu", "columns", "jsonl", "json", "csv", "tsv", "text", "parquet", "arrow"]
_KINDS = [
    *("Column", "Number", "Feature", "EditTree", "RelativePosition", "RelativePOS"),
    *("Heads", "Tags", "Spans"),
]
_SPEC = re.compile(r"(?:(?P<name>[^=()]+)=)?(?:(?:encoders\.)?(?P<call>\w+\(.*\))|(?P<field>.+))")


class UsageError(Exception):
    """The command line cannot be right for any data."""


class Parser(ArgumentParser):
    """Its errors are one line, and its descriptions keep their layout."""

    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def command(
    commands: Commands,
    name: str,
    run: Callable[[Namespace], int | None],
    usage: str,
    *examples: str,
) -> Parser:
    """Add a command, whose help is the docstring of `run`."""
    summary, _, details = (run.__doc__ or "").partition("\n")
    parser: Parser = commands.add_parser(
        name,
        help=summary[:1].lower() + summary[1:-1],
        usage=f"%(prog)s {usage}",
        description=f"{summary}\n{textwrap.dedent(details).rstrip()}",
        epilog="\n  ".join(["examples:", *(f"batchloom {example}" for example in examples)]),
    )
    parser.set_defaults(run=run)
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="FILE",
        help="files, globs or folders, plain or compressed; - or nothing for standard input",
    )


def add_output(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=path,
        default=STANDARD,
        metavar="FILE",
        help="default: standard output",
    )


def inputs_of(options: Namespace) -> list[str]:
    """The inputs, none of which may be the output."""
    if not options.inputs and sys.stdin.isatty():
        raise UsageError("name a file to read, or - to type the input")
    inputs: list[str] = options.inputs or [STANDARD]
    tokenizer = getattr(options, "tokenizer", None)
    also_read = [tokenizer] if tokenizer and os.path.isfile(tokenizer) else []
    refuse_to_overwrite(getattr(options, "output", STANDARD), [*inputs, *also_read])
    return inputs


def add_reading(parser: ArgumentParser, *, skipping: bool = True) -> None:
    group = parser.add_argument_group("reading, where names and contents do not settle it")
    add = group.add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    add("--words", metavar="FIELD", help="the field of pre-split words")
    add("--text", type=_names, metavar="FIELD[,FIELD]", help="the field of raw text, or a pair")
    add(
        "--columns", type=_names, metavar="A,B,...", help="the names of a headerless file's columns"
    )
    add("--encoding", default="utf-8", metavar="NAME", help="default: utf-8")
    add("--unit", choices=["line", "paragraph", "file"], help="what an example of plain text is")
    add("--comments", action=argparse.BooleanOptionalAction, help="whether `# a` is a comment")
    if skipping:
        add("--skip-malformed", action="store_true", help="leave out bad examples, and count them")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def reading_of(options: Namespace) -> dict[str, Any]:
    """The arguments of `read`."""
    names = ["format", "words", "text", "columns", "encoding", "unit", "comments", "skip_malformed"]
    return {name: getattr(options, name) for name in names if name in options}


def corpus_of(options: Namespace, paths: Sequence[str] | None = None) -> Corpus:
    corpus: Corpus = read(sources(paths or inputs_of(options)), **reading_of(options))
    return corpus


def add_stream(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stream", action="store_true", help="read a block at a time, for files beyond memory"
    )


def corpus_or_stream_of(options: Namespace) -> Corpus | Stream:
    if not options.stream:
        return corpus_of(options)
    stream: Stream = read(sources(inputs_of(options)), stream=True, **reading_of(options))
    return stream


def add_tokenizer(parser: ArgumentParser, *, required: bool) -> None:
    add = parser.add_argument_group("tokenizer").add_argument
    add(
        "-t",
        "--tokenizer",
        required=required,
        metavar="NAME",
        help="a tokenizer.json, .model or vocab.txt, a folder, a hub name, or `bytes`",
    )
    add("--lowercase", action=argparse.BooleanOptionalAction, help="the casing of a vocab.txt")
    add("--framing", metavar="FAMILY", help="for a .model: xlm-roberta, t5, llama, ...")
    add("--pad-token", metavar="TOKEN", help="for a model that declares none")
    add("--eos-token", metavar="TOKEN", help="for a model that declares none")


def tokenizer_of(options: Namespace) -> Tokenizer:
    source = Tokenizer.bytes() if options.tokenizer == "bytes" else options.tokenizer
    names = ["lowercase", "framing", "pad_token", "eos_token"]
    return Tokenizer.load(source, **{name: getattr(options, name) for name in names})


def add_label_sets(parser: ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument(
        "-l",
        "--labels",
        action="append",
        required=required,
        metavar="SPEC",
        help="a label set, as [NAME=]FIELD or [NAME=]KIND(...), such as upos, 'tree=Heads()' or "
        "'Feature(Case)'; repeat it for several; or a .json file of saved labels",
    )


def labels_of(specs: Sequence[str], corpus: Corpus | Stream, *, named: bool = False) -> Labels:
    """Load or fit labels. A lone set without a name is `labels`, unless it must be `named`."""
    if any(plain_name(spec).endswith(".json") for spec in specs):
        if len(specs) > 1:
            raise UsageError("give --labels either one saved file, or sets to fit")
        return Labels.load(specs[0])
    sets: dict[str, Spec] = {}
    for text in specs:
        name, spec = _parse_spec(text)
        name = name or (_usual_name(spec) if named or len(specs) > 1 else "labels")
        if name in sets:
            raise UsageError(f"two label sets are named {name!r}; name them as in NAME={text}")
        sets[name] = spec
    return Labels.fit(corpus, **sets)


def _usual_name(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    return "heads" if isinstance(spec, encoders.Heads) else str(getattr(spec, "key", spec.field))


def _parse_spec(text: str) -> tuple[str | None, Spec]:
    import ast

    def value(node: ast.expr) -> Any:
        return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)

    found = _SPEC.fullmatch(text)
    if found and found["field"]:
        return found["name"], found["field"]
    if not found or found["call"].partition("(")[0] not in _KINDS:
        raise UsageError(f"{text!r} is no label set; give a field, or one of {', '.join(_KINDS)}")
    try:
        call: Any = ast.parse(found["call"], mode="eval").body
        keywords = {keyword.arg: value(keyword.value) for keyword in call.keywords}
        return found["name"], getattr(encoders, call.func.id)(*map(value, call.args), **keywords)
    except (SyntaxError, ValueError, AttributeError, RecursionError):
        example = "Column(upos, unknown=True)"
        raise UsageError(f"cannot read {text!r}; give plain values, as in {example}") from None


def add_encoding(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("long examples and special text").add_argument
    add(
        "--max-length",
        type=lambda text: None if text.lower() == "none" else positive(text),
        default=...,
        metavar="N",
        help="pieces in a row, special tokens included, or `none`; default: the model's limit",
    )
    add("--max-words", type=positive, metavar="N", help="words in a row")
    add(
        "--overflow",
        choices=["split", "skip", "truncate", "error"],
        default="split",
        metavar="WAY",
        help="what becomes of a longer example: split (the default), skip, truncate or error",
    )
    add("--overlap", type=int, default=0, metavar="N", help="pieces that windows may share")
    add("--parse-special", action="store_true", help="take text such as [SEP] for that token")
    add("--unannotated", action="store_true", help="the input has no labels to read")


def encoding_of(options: Namespace) -> dict[str, Any]:
    """The arguments of `Dataset`."""
    names = ["max_length", "max_words", "overflow", "overlap", "parse_special"]
    return {"annotated": not options.unannotated} | {n: getattr(options, n) for n in names}
