"""Counting a vocabulary, against `collections.Counter`.

Both sides finish with terms numbered by falling frequency and then by code point. Ours stay
in the core, where a `Dataset` uses them; a first look-up from Python then builds a dict.
"""

import collections
import itertools

from harness import DATA, Job, main, treebanks


def number(terms):
    counts = collections.Counter(terms)
    ordered = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    return dict(zip(ordered, itertools.count()))


def units(words, unit):
    return words if unit == "word" else "".join(words)


def forms(path):
    with open(path, encoding="utf-8") as file:
        rows = (line.split("\t", 2) for line in file if line[0].isdigit())
        return [row[1] for row in rows if row[0].isdigit()]


def lines():
    paths = sorted(DATA.glob("text/*.txt"))
    return [line for path in paths for line in path.read_text("utf-8").split("\n")]


def loaded():
    import batchloom as bl

    bl.Vocab.count(bl.Corpus.from_texts(["a"]))
    return bl


def our_file(path, unit):
    bl = loaded()
    return lambda: bl.Vocab.count(path, unit)


def counter_file(path, unit):
    return lambda: number(units(forms(path), unit))


def our_corpus(path, unit):
    bl = loaded()
    corpus = bl.read(path)
    return lambda: bl.Vocab.count(corpus, unit)


def counter_list(path, unit):
    words = forms(path)
    return lambda: number(units(words, unit))


def our_texts(unit):
    bl = loaded()
    corpus = bl.Corpus.from_texts(lines())
    return lambda: bl.Vocab.count(corpus, unit)


def counter_texts(unit):
    texts = lines()
    return lambda: number(" ".join(texts).split() if unit == "word" else "".join(texts))


def job(name, ours, theirs, *args):
    contenders = {"batchloom": ours, "Counter": theirs}
    return Job(name, contenders, lambda _, vocab: list(vocab.items()), args, target=10)


EWT = treebanks("en_ewt")

main(
    [
        each
        for unit in ("word", "char")
        for each in (
            job(f"Count {unit}s, EWT from its file", our_file, counter_file, EWT, unit),
            job(f"Count {unit}s, EWT already read", our_corpus, counter_list, EWT, unit),
            job(f"Count {unit}s, raw text already read", our_texts, counter_texts, unit),
        )
    ]
)
