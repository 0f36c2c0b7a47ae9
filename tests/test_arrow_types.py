"""Arrow's newer types, which set the lowest version of pyarrow that works."""

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest

import batchloom as bl

TEXTS, WORDS = ["a b", "c"], [["a", "b"], ["c"]]
COLUMNS = {
    "string view": (pa.array(TEXTS, pa.string_view()), TEXTS),
    "list of string views": (pa.array(WORDS, pa.large_list(pa.string_view())), WORDS),
    "list view": (pa.array(WORDS, pa.list_view(pa.string())), WORDS),
    "large list view": (pa.array(WORDS, pa.large_list_view(pa.string())), WORDS),
    "dictionary of string views": (
        pa.DictionaryArray.from_arrays([0, 1], pa.array(TEXTS, pa.string_view())),
        TEXTS,
    ),
    "float16": (pa.array(np.array([0.5, 2], np.float16)), ["0.5", "2.0"]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_read_from_a_table_and_a_file(tmp_path, name):
    column, expected = COLUMNS[name]
    table = pa.table({"tokens": WORDS, "y": column})
    pyarrow.feather.write_feather(table, tmp_path / "x.arrow")
    for source in table, tmp_path / "x.arrow":
        assert bl.read(source).column("y") == expected


def test_string_views_are_tokenized():
    texts = pa.array(TEXTS, pa.string_view())
    assert bl.Tokenizer.bytes().encode_batch(texts).ids.tolist() == [*b"a bc"]
