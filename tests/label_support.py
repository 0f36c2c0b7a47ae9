"""What the tests of labels and predictions share."""

import io

import numpy as np

import batchloom as bl

BYTES = bl.Tokenizer.bytes()
COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]


def words(sentences, **fields):
    """A corpus from sentences and fields, each written as strings with spaces between words."""
    corpus = bl.Corpus.from_words([sentence.split() for sentence in sentences])
    for name, rows in fields.items():
        corpus = corpus.with_column(name, [row.split() for row in rows])
    return corpus


def treebank(text):
    return bl.read(io.BytesIO(text.encode()), format="conllu")


def by_word(dataset, key="labels"):
    """The names of a dataset's labels, row by row."""
    classes = dataset.labels[key].classes
    return [[classes[i] for i in row[key] if i != -100] for row in dataset]


def on_pieces(dataset, row, per_word, fill=-100):
    """A batch of one row, with a value or a vector on each word's first piece."""
    starts = dataset.collator(tensors="np", extras=["word_starts"])([dataset[row]])["word_starts"]
    per_word = np.asarray(per_word)
    cells = np.full((1, dataset.lengths[row], *per_word.shape[1:]), fill, per_word.dtype)
    cells[0, starts[0]] = per_word
    return cells


def predict_names(dataset, *rows):
    """Predictions of the only label set from the names of each row's classes."""
    predictions, ids = bl.Predictions(dataset), dataset.labels.label2id
    for row, names in enumerate(rows):
        predictions.add([row], on_pieces(dataset, row, [ids.get(n, -100) for n in names.split()]))
    return predictions


def feed_gold(gold, target=None, **options):
    """Predictions for `target` that are the labels of `gold`, which has the same rows."""
    predictions = bl.Predictions(gold if target is None else target)
    for batch in bl.Loader(gold, batch_size=64, shuffle=True, **options):
        predictions.add(batch, batch)
    return predictions


def blanked(text, *fields):
    """CoNLL-U with _ in some columns of every word."""
    lines = []
    for line in text.split(b"\n"):
        cells = line.split(b"\t")
        if cells[0].isdigit():
            for field in fields:
                cells[COLUMNS.index(field)] = b"_"
        lines.append(b"\t".join(cells))
    return b"\n".join(lines)


def is_tree(heads):
    """Whether there is one root, from which every word can be reached."""
    reached = {0}
    while more := {word for word, head in enumerate(heads, 1) if head in reached} - reached:
        reached |= more
    return list(heads).count(0) == 1 and len(reached) == len(heads) + 1
