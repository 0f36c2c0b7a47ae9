"""A shuffled stream mixes its files, and its state knows its data."""

import gzip
import itertools
import json
import os
import pickle

import numpy as np
import pytest
from helpers import BERT, SAMPLE, as_lists, order_of
from torch.utils.data import DataLoader

import batchloom as bl

BYTES = bl.Tokenizer.bytes()
FORMS = {
    "jsonl": ("", '{{"text": "{0}", "y": "{1}"}}\n'),
    "conllu": ("", "# y = {1}\n1\t{0}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"),
    "tsv": ("text\ty\n", '"{0}" is\t{1}\n'),
    "csv": ("text,y\n", '"{0}\n",{1}\n'),
}


def sorted_by_class(folder, suffix, files, rows=2001):
    """Three classes, one after another, in one file or three."""
    head, line = FORMS[suffix.partition(".")[0]]
    texts = ["".join(line.format(f"{y}{i:09}", y) for i in range(rows)) for y in "abc"]
    for name, text in zip("abc", texts if files == 3 else ["".join(texts)], strict=False):
        data = (head + text).encode()
        (folder / f"{name}.{suffix}").write_bytes(gzip.compress(data) if ".gz" in suffix else data)
    labels = bl.Labels.fit(folder, "y")
    return [bl.Dataset(bl.read(folder, stream=s), BYTES, labels) for s in (True, False)]


def shuffled(stream, **options):
    return bl.Loader(stream, 32, shuffle=True, shuffle_buffer=100, **options)


@pytest.mark.parametrize(
    ("suffix", "files"),
    [("jsonl", 1), ("conllu", 1), ("tsv", 1), ("jsonl", 3), ("jsonl.gz", 3), ("csv", 3)],
)
def test_batches_mix_the_files_and_keep_their_row_numbers(tmp_path, suffix, files):
    stream, whole = sorted_by_class(tmp_path, suffix, files)
    loader = shuffled(stream)
    first, second = list(loader), list(loader)
    assert np.mean([len(set(batch["labels"])) > 1 for batch in first]) > 0.9
    assert order_of(first[:3]) != order_of(second[:3])
    for batches in first, second:
        assert sorted(np.concatenate(order_of(batches))) == list(range(len(whole)))
        assert as_lists(batches) == as_lists(
            whole.collate([whole[i] for i in batch.index]) for batch in batches
        )
    shown = shuffled(stream, extras=["index"])
    assert [batch["index"].tolist() for batch in shown] == order_of(first)
    assert order_of(pickle.loads(pickle.dumps(first))) == order_of(first)


def test_many_files_come_in_a_new_order(tmp_path):
    for i in range(60):
        (tmp_path / f"{i:02}.txt").write_text(f"{chr(48 + i)}\n" * 600)
    loader = shuffled(bl.Dataset(bl.read(tmp_path, stream=True), BYTES))
    starts = [set(next(iter(loader))["input_ids"][:, 0]) for _ in range(4)]
    assert len(set().union(*starts)) > 25


@pytest.mark.parametrize(("suffix", "files"), [("jsonl", 3), ("jsonl.gz", 1)])
def test_drop_last_loses_other_rows_in_each_epoch(tmp_path, suffix, files):
    stream, whole = sorted_by_class(tmp_path, suffix, files, rows=1973)  # 31 rows are left over
    loader = bl.Loader(stream, 32, shuffle=True, shuffle_buffer=736, drop_last=True)
    lost = [set(range(len(whole))).difference(*order_of(loader)) for _ in range(3)]
    assert [len(rows) for rows in lost] == [31] * 3
    assert not set.intersection(*lost)


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz"])
def test_ranks_workers_and_restores_agree_in_every_epoch(tmp_path, suffix):
    stream, whole = sorted_by_class(tmp_path, suffix, 3, rows=3000)

    def make(rank=1):
        options = {"rank": rank, "world_size": 2, "shuffle_buffer": 2000}
        return bl.Loader(stream, max_tokens=2000, shuffle=True, **options)

    loader, other = make(), make(0)
    workers = DataLoader(make().as_torch(), batch_size=None, num_workers=2)
    for _ in range(2):
        states, expected = [], []
        for batch in loader:
            expected.append(batch.index.tolist())
            states.append(json.loads(json.dumps(loader.state_dict())))
        assert sorted(np.concatenate(expected + order_of(other))) == list(range(len(whole)))
        assert order_of(workers) == expected
        for step, state in enumerate(states, 1):
            resumed = make()
            resumed.load_state_dict(state)
            assert order_of(resumed) == expected[step:]


def test_packed_rows_lose_nothing(tmp_path):
    sorted_by_class(tmp_path, "jsonl", 3)
    stream, whole = (
        bl.Dataset(bl.read(tmp_path, stream=s), BYTES, max_length=11, pack="isolated")
        for s in (True, False)
    )
    batches = list(shuffled(stream))
    assert sorted(np.concatenate(order_of(batches))) == list(range(len(whole)))
    rows = [row for batch in batches for row in batch["input_ids"].tolist()]
    assert sorted(rows) == sorted(row["input_ids"].tolist() for row in whole)


@pytest.mark.parametrize("bad", ["{", '{"text": "x", "y": "unseen"}'])
def test_a_fault_in_the_middle_of_a_file_has_its_own_line(write, bad):
    good = '{"text": "some text", "y": "a"}\n'
    path = write(good * 9000 + bad + "\n" + good * 9000, "x.jsonl")
    labels = bl.Labels.from_classes("y", ["a"])
    with pytest.raises(bl.DataError) as caught:
        list(shuffled(bl.Dataset(bl.read(path, stream=True), BYTES, labels)))
    assert caught.value.line == 9001


@pytest.mark.parametrize("lines", [30_000, 700_000])
def test_a_state_is_for_the_same_bytes_wherever_they_are(write, lines):
    def make(path):
        return shuffled(bl.Dataset(bl.read(path, stream=True), BYTES))

    rows = [f"{i:07}\n" for i in range(lines)]
    path, copy = write("".join(rows), "a.txt"), write("".join(rows), "b.txt")
    batches = iter(loader := make(path))
    next(batches)
    state, expected = loader.state_dict(), next(batches)["input_ids"].tolist()
    for same in path, copy:
        (resumed := make(same)).load_state_dict(state)
        assert resumed.peek()["input_ids"].tolist() == expected

    before = path.stat()
    rows[700], rows[900] = rows[900], rows[700]
    path.write_text("".join(rows))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ValueError, match="the data differs"):
        make(path).load_state_dict(state)


@pytest.mark.parametrize("name", [BERT, "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_state_goes_with_a_tokenizer_from_a_checkpoint(hub, tmp_path, name):
    def make(tokenizer):
        stream = bl.Dataset(bl.read(SAMPLE / "train.conllu", stream=True), tokenizer)
        return bl.Loader(stream, 4, shuffle=True)

    hub(name)
    loader = make(tokenizer := bl.Tokenizer.load(name))
    batches = iter(loader)
    next(batches)
    tokenizer.save(tmp_path)
    (resumed := make(bl.Tokenizer.load(tmp_path))).load_state_dict(state := loader.state_dict())
    assert as_lists(resumed) == as_lists(batches)
    with pytest.raises(ValueError, match="another loader"):
        make(BYTES).load_state_dict(state)


def test_a_key_that_comes_late_is_a_field(write):
    plain = json.dumps({"text": "to Rio " * 120}) + "\n"
    path = write(plain * 11_000 + '{"text": "to Rio", "spans": [[3, 6, "LOC"]]}\n', "x.jsonl")
    stream = bl.read(path, stream=True)
    labels = bl.Labels.fit(stream, "spans")
    assert labels == bl.Labels.fit(path, "spans")
    [last] = itertools.islice(bl.Loader(bl.Dataset(stream, BYTES, labels), 1000), 11, None)
    assert last["labels"].tolist() == [[0, 0, 0, 1, 2, 2]]
    with pytest.raises(bl.DataError, match='no field "span"'):
        bl.Labels.fit(stream, "span")
