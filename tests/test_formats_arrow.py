"""Arrow tables, data frames, `datasets` and Python's own collections."""

import gzip
import io
import pickle

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import batchloom as bl


def as_file(write):
    def make(columns):
        file = io.BytesIO()
        write(pa.table(columns), file)
        return io.BytesIO(file.getvalue())

    return make


def in_slices(columns):
    table = pa.table(columns)
    return pa.concat_tables([table.slice(0, 1), table.slice(1, 0), table.slice(1)])


each_source = pytest.mark.parametrize(
    "make",
    [
        dict,
        lambda columns: pa.table(columns).to_pylist(),
        in_slices,
        lambda columns: pa.table(columns).to_reader(),
        pd.DataFrame,
        pl.DataFrame,
        lambda columns: pa.table(pl.DataFrame(columns)),
        datasets.Dataset.from_dict,
        as_file(pyarrow.parquet.write_table),
        as_file(pyarrow.feather.write_feather),
    ],
    ids=[
        "dict",
        "dicts",
        "slices",
        "reader",
        "pandas",
        "polars",
        "views",
        "datasets",
        "parquet",
        "feather",
    ],
)


@each_source
def test_words(make):
    words = [["NA", ""], [], ["a long word, held outside its view"]]
    corpus = bl.read(make({"id": [7, 8, 9], "tokens": words, "ner_tags": [[1, 0], [], [10]]}))
    assert corpus.column("tokens") == words
    assert corpus.column("ner_tags") == [["1", "0"], [], ["10"]]
    assert pickle.loads(pickle.dumps(corpus)).column("id") == ["7", "8", "9"]


@each_source
def test_texts(make):
    spans = [[{"start": 0, "end": 1, "label": "X"}], []]
    columns = {"a": ["é", "b"], "b": ["c", ""], "score": [0.5, 2.0], "ok": [True, False]}
    corpus = bl.read(make({**columns, "spans": spans}), text=("a", "b"))
    for name, values in columns.items():
        assert corpus.column(name) == list(map(str, values))
    assert corpus.column("spans") == [[(0, 1, "X")], []]


@each_source
@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"text": ["a", None, "c"]}, "null"),
        ({"tokens": [["a"], ["b", None], ["c"]]}, "null"),
        ({"tokens": [["a"], None, ["c"]]}, "null"),
        ({"tokens": [["a"], ["b"], ["c"]], "tags": [[0], [0, 1], [1]]}, "2 values for 1 words"),
    ],
)
def test_bad_rows_are_refused_or_skipped(make, columns, cause):
    with pytest.raises(bl.DataError, match=cause) as caught:
        bl.read(make(columns))
    assert caught.value.line == 2
    corpus = bl.read(make(columns), skip_malformed=True)
    name, values = next(iter(columns.items()))
    assert corpus.column(name) == values[::2]


@each_source
def test_a_null_label_is_an_error_once_it_is_used(make):
    corpus = bl.read(make({"text": ["a", "b"], "label": [1, None]}))
    with pytest.raises(bl.DataError, match="null") as caught:
        bl.Labels.fit(corpus, "label")
    assert caught.value.line == 2


def test_datasets_keep_their_selection_and_class_numbers(tmp_path):
    names = ["pos", "unused", "neg"]
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=names)}
    columns = {"text": list("abcd"), "label": [0, 2, -1, 2]}
    dataset = datasets.Dataset.from_dict(columns, datasets.Features(features)).select([3, 0, 2])
    dataset.to_parquet(tmp_path / "x.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    for source in (dataset, tmp_path / "x.parquet", tmp_path / "saved"):
        corpus = bl.read(source)
        assert corpus.column("text") == ["d", "a", "c"]
        labels = bl.Labels.fit(corpus, "label")
        assert labels.classes == names
        (batch,) = bl.Loader(bl.Dataset(corpus, bl.Tokenizer.bytes(), labels), batch_size=3)
        assert batch["labels"].tolist() == [2, 0, -100]
    with pytest.raises(TypeError, match="train"):
        bl.read(datasets.DatasetDict(train=dataset))


def test_categories_and_columns_of_no_use():
    columns = {"text": ["a", "b"], "label": ["y", "x"], "image": [b"\xff", b""]}
    for frame in (
        pd.DataFrame({**columns, "read": [1, "mixed"]}),
        pd.DataFrame(columns).astype({"label": "category"}),
        pl.DataFrame(columns).cast({"label": pl.Categorical}),
        {**columns, "vector": np.zeros((2, 3))},
    ):
        assert bl.read(frame).column("label") == ["y", "x"]


def test_lists_of_words_and_spans():
    assert bl.read([["a", "b"], ["c"]]).column("form") == [["a", "b"], ["c"]]
    spans = [[(np.int64(0), 2, "X")], []]
    assert bl.Corpus.from_texts(["ab", "c"]).with_column("spans", spans).column("spans") == spans
    with pytest.raises(bl.DataError, match="1 rows"):
        bl.read({"text": ["a", "b"], "label": [1]})


def test_files_name_their_own_rows(tmp_path):
    pyarrow.parquet.write_table(pa.table({"text": ["a", "b"]}), tmp_path / "1.parquet")
    second = as_file(pyarrow.parquet.write_table)({"text": ["c", None]}).read()
    (tmp_path / "2.parquet.gz").write_bytes(gzip.compress(second))
    with pytest.raises(bl.DataError) as caught:
        bl.read(tmp_path / "*.parquet*")
    assert (caught.value.path, caught.value.line) == (str(tmp_path / "2.parquet.gz"), 2)
    (tmp_path / "cut.parquet").write_bytes(second[:-9])
    with pytest.raises(bl.DataError, match="not a whole"):
        bl.read(tmp_path / "cut.parquet")
