"""The same data gives the same results from every source, and what is written reads back."""

import csv
import gzip
import json
import random

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import SAMPLE, as_lists

import batchloom as bl

TOKENIZER = bl.Tokenizer.load(SAMPLE / "tokenizer")
WORDS = ["The", "train", "left", "Oslo", "weavers", "Zoë", "1,5", '"', "null", "東", "it's"]


def examples(task, seed):
    rng = random.Random(seed)
    for _ in range(60):
        words = rng.choices(WORDS, k=rng.randint(1, 9))
        text, label = " ".join(words), rng.choice(["yes", "no", "n/a"])
        spans = [{"start": 0, "end": len(words[0]), "label": rng.choice(["PER", "LOC"])}]
        yield {
            "tags": {"tokens": words, "y": rng.choices(["O", "B-X", "I-X"], k=len(words))},
            "classes": {"text": text, "y": label},
            "pairs": {"text": text, "text_pair": rng.choice(WORDS), "y": label},
            "spans": {"text": text, "y": spans[: rng.randrange(2)]},
        }[task]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def sources(rows, folder):
    """Yields a name, a corpus or stream, and whether a dataset can find it again."""
    (path := folder / "a.jsonl").write_bytes(lines(rows))
    yield "file", bl.read(path), True
    yield "stream", bl.read(path, stream=True), True
    with path.open("rb") as file:
        yield "open file", bl.read(file), False
    (folder / "a.json").write_text(json.dumps(rows, indent=1))
    yield "array", bl.read(folder / "a.json"), True
    (parts := folder / "parts").mkdir()
    (parts / "1.jsonl.gz").write_bytes(gzip.compress(lines(rows[:25])))
    (parts / "2.jsonl").write_bytes(lines(rows[25:]))
    yield "folder", bl.read(parts), True
    yield "streamed folder", bl.read(parts, stream=True), True
    if not any(isinstance(value, list) for value in rows[0].values()):
        with (folder / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
        yield "table", bl.read(folder / "a.csv"), True
    table = pa.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, folder / "a.parquet")
    yield "parquet", bl.read(folder / "a.parquet"), True
    pl.from_arrow(table).write_ipc(folder / "a.arrow")
    yield "arrow file", bl.read(folder / "a.arrow"), True
    in_memory = rows, table.to_pydict(), table, pd.DataFrame(rows), pl.DataFrame(rows)
    for data in (*in_memory, datasets.Dataset(table)):
        yield str(type(data)), bl.read(data), False


def spoiled(dataset):
    predictions = bl.Predictions(dataset)
    for batch in bl.Loader(dataset, 7, shuffle=True):
        ids = batch["labels"]
        ids[batch.index % 3 == 0] = 1
        predictions.add(batch, ids)
    return predictions


def outcome(dataset):
    report = dataset.report()
    counts = report.examples, report.rows, report.words, report.pieces, report.unannotated
    batches = as_lists(bl.Loader(dataset, 7, extras=["word_ids", "offsets"]))
    return dataset.labels.classes, counts, report.counts, batches


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ["tags", "classes", "pairs", "spans"])
def test_every_source_gives_the_same(tmp_path, task, seed):
    expected = predicted = None
    overflow = "split" if task in ("tags", "spans") else "truncate"
    for name, corpus, findable in sources(list(examples(task, seed)), tmp_path):
        labels = bl.Labels.fit(corpus, "y")
        dataset = bl.Dataset(corpus, TOKENIZER, labels, max_length=16, overflow=overflow)
        dataset.save(tmp_path / "saved", aligned=True)
        loaded = bl.Dataset.load(tmp_path / "saved")
        expected = expected or outcome(dataset)
        assert outcome(dataset) == outcome(loaded) == expected, name
        for indexed in [dataset] * isinstance(corpus, bl.Corpus) + [loaded] * findable:
            predictions = spoiled(indexed)
            predicted = predicted or (list(predictions), predictions.score(per_class=True))
            assert (list(predictions), predictions.score(per_class=True)) == predicted, name


@pytest.mark.parametrize("suffix", ["jsonl", "json.gz", "csv", "tsv.zst", "parquet", "arrow"])
@pytest.mark.parametrize("task", ["tags", "classes", "pairs", "spans"])
def test_written_predictions_read_back(tmp_path, task, suffix):
    for name, corpus, _ in sources(list(examples(task, 2)), tmp_path):
        if name not in ("file", "folder", "table", "parquet", str(list)):
            continue
        predictions = spoiled(bl.Dataset(corpus, TOKENIZER, bl.Labels.fit(corpus, "y")))
        predictions.write(path := tmp_path / f"out.{suffix}")
        is_column_file = (task, suffix) == ("tags", "tsv.zst")  # which has no header
        again = bl.read(path, columns=corpus.fields if is_column_file else None)
        for field in set(corpus.fields) - {"y"}:
            assert again.column(field) == corpus.column(field), name
        column = again.column("predicted_y" if "predicted_y" in again.fields else "y")
        assert column == [example["labels"] for example in predictions], name


def test_labels_and_vocabularies_read_back(sample, tmp_path):
    kinds = bl.encoders
    fitted = bl.Labels.fit(
        sample.corpus, a="upos", b=kinds.EditTree(), c=kinds.Heads(), d=kinds.Feature("Number")
    )
    spans = kinds.Spans("y", unknown=True, mapping={"MISC": "O"})
    for labels in fitted, bl.Labels.from_classes(spans, ["O", "B-MISC", "I-MISC"]):
        labels.save(tmp_path / "labels.json")
        assert bl.Labels.load(tmp_path / "labels.json") == labels
    vocab = bl.Vocab.count(bl.Corpus.from_words([WORDS, WORDS[:3]]))
    for name in "terms.txt", "terms.json.gz":
        vocab.save(tmp_path / name)
        assert dict(bl.Vocab.load(tmp_path / name)) == dict(vocab)
