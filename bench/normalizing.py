"""Normalization, against SentencePiece's normalizer, `unicodedata` and Arrow."""

import functools
import unicodedata

from harness import DATA, Job, main


def whole(pattern):
    return "".join(path.read_text("utf-8") for path in sorted(DATA.glob(f"text/{pattern}.txt")))


def lines(pattern):
    return [line for line in whole(pattern).split("\n") if line]


def timed(function, shape, pattern):
    """Every contender first handles a word, so that loading stays outside the clock."""
    function(["é"])
    if shape == "one string":
        return functools.partial(function, whole(pattern))
    texts = lines(pattern)
    if shape == "a list":
        return functools.partial(function, texts)
    return lambda: [function(text) for text in texts]


def our_rules(shape, pattern):
    import batchloom as bl

    return timed(bl.CharsMap.named("nmt_nfkc").normalize, shape, pattern)


def sentencepiece_rules(shape, pattern):
    from sentencepiece import SentencePieceNormalizer

    flags = ["add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces"]
    normalizer = SentencePieceNormalizer(rule_name="nmt_nfkc", **dict.fromkeys(flags, False))
    return timed(normalizer.Normalize, shape, pattern)


def our_form(form, pattern):
    import batchloom as bl

    return timed(lambda texts: bl.normalize(texts, form), "a list", pattern)


def python_form(form, pattern):
    return timed(lambda texts: [unicodedata.normalize(form, t) for t in texts], "a list", pattern)


def arrow_form(form, pattern):
    """Arrow gets its input ready made, and its output is converted outside the clock."""
    import pyarrow as pa
    import pyarrow.compute as pc

    pc.utf8_normalize(pa.array(["é"]), form)
    return functools.partial(pc.utf8_normalize, pa.array(lines(pattern)), form)


def digest(contender, result):
    return result.to_pylist() if contender == "pyarrow" else result


TEXTS = {"English": "moby-dick", "multilingual": "[wx]*"}
RULES = {"batchloom": our_rules, "sentencepiece": sentencepiece_rules}
FORMS = {"batchloom": our_form, "unicodedata": python_form, "pyarrow": arrow_form}

main(
    [
        Job(f"CharsMap.normalize, {language}, {shape}", RULES, digest, (shape, pattern), target=3)
        for language, pattern in TEXTS.items()
        for shape in ("one string", "a list", "line by line")
    ]
    + [
        Job(f"{form}, multilingual, a list", FORMS, digest, (form, TEXTS["multilingual"]))
        for form in ("NFKC", "NFD")
    ]
)
