"""batchloom.ray on a real local Ray, against a single process.

Ray is imported only inside the tests, which run where it is set up for loopback.
"""

import doctest
import gzip
import inspect
import os
import pickle
import re
import shutil
import signal
import sys
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from helpers import SAMPLE
from ray_support import in_driver, local_ray

import batchloom as bl

driver = local_ray
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="kills a worker with SIGKILL")

OPTIONS = {"max_words": 6, "overlap": 2}
SHARD_BYTES = 3 << 20


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A file that makes two shards, of several parts, and a compressed one. No sentence repeats."""
    folder = tmp_path_factory.mktemp("corpus")
    sentences = (SAMPLE / "train.conllu").read_text().strip().split("\n\n")

    def text(numbers):
        return "".join(
            sentences[n % len(sentences)].replace("\n1\t", f"\n1\t{n}", 1) + "\n\n" for n in numbers
        )

    (folder / "a.conllu").write_text(text(range(11_000)))
    (folder / "b.conllu.gz").write_bytes(gzip.compress(text(range(11_000, 11_100)).encode()))
    assert SHARD_BYTES < (folder / "a.conllu").stat().st_size < 2 * SHARD_BYTES
    return [folder / "a.conllu", folder / "b.conllu.gz"]


@pytest.fixture(scope="module")
def encoding():
    labels = bl.Labels.fit(SAMPLE / "train.conllu", upos="upos", deprel="deprel")
    return bl.Tokenizer.bytes(), labels


def cluster_dataset(source, *arguments, **options):
    import batchloom.ray

    return batchloom.ray.Dataset(source, *arguments, shard_bytes=SHARD_BYTES, **options)


def in_order(rows):
    table = pa.concat_tables(rows.iter_batches(batch_size=None, batch_format="pyarrow"))
    return table.sort_by([(name, "ascending") for name in ("_shard", "_source", "_first_word")])


def assert_same_batches(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_equal(dict(ours), dict(theirs))


def assert_pads_alike(dataset, table, alone, size, **shape):
    collate = dataset.collator(tensors="np", **shape)
    batches = (collate(table.slice(start, size)) for start in range(0, len(table), size))
    assert_same_batches(batches, bl.Loader(alone, size, **shape))


def killer(marker, at):
    """A step for map_batches that kills its worker at its `at`-th call, once in a job."""
    calls = []

    def step(table):
        calls.append(None)
        if len(calls) == at and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return table

    return step


@in_driver
def test_rows_equal_a_single_process_though_a_worker_is_killed(driver, files, encoding, tmp_path):
    dataset = cluster_dataset(files, *encoding, **OPTIONS)
    # Ray fuses the two steps, so the worker dies in a shard, after it has sent some rows.
    dataset.rows.context.target_max_block_size = 100_000
    kill = killer(tmp_path / "killed", at=5)
    rows = dataset.rows.map_batches(kill, batch_size=None, batch_format="pyarrow")
    table = in_order(rows)
    assert (tmp_path / "killed").exists()
    assert set(table["_shard"].to_pylist()) == {0, 1}
    alone = bl.Dataset(files, *encoding, **OPTIONS)
    assert_pads_alike(dataset, table, alone, 333, extras=["word_ids", "lengths"], pad_left=True)


@in_driver
def test_saved_shards_open_as_one_dataset(driver, files, encoding, tmp_path):
    dataset = cluster_dataset(files, *encoding, aligned=True, **OPTIONS)
    dataset.save(tmp_path)
    loaded, alone = bl.Dataset.load(tmp_path), bl.Dataset(files, *encoding, **OPTIONS)
    assert len(list(tmp_path.glob("rows-*.arrow"))) == 2
    shape = {"max_tokens": 20_000, "shuffle": True, "extras": ["offsets", "index"]}
    assert_same_batches(bl.Loader(loaded, **shape), bl.Loader(alone, **shape))
    assert loaded.sources.tolist() == alone.sources.tolist()
    assert loaded.report() == dataset.report() == alone.report()
    assert alone.report().notes
    assert len(loaded.corpus) == len(alone.corpus)


@in_driver
def test_a_ray_dataset_is_saved_in_order_though_a_worker_is_killed(driver, tmp_path):
    import ray.data

    numbers = range(40_000)
    table = pa.table({"q": [f"Is {n} odd?" for n in numbers], "odd": [n % 2 for n in numbers]})
    corpus = bl.read(table, text="q")
    encoding = bl.Tokenizer.bytes(), bl.Labels.fit(corpus, "odd")
    source = ray.data.from_arrow([table[:35_000], table[35_000:]])
    kill = killer(tmp_path / "killed", at=3)
    source = source.map_batches(kill, batch_size=16_384, batch_format="pyarrow")
    (tmp_path / "killed").touch()  # making the dataset looks at the first rows
    dataset = cluster_dataset(source, *encoding, text="q")
    (tmp_path / "killed").unlink()
    dataset.save(tmp_path / "saved")
    assert (tmp_path / "killed").exists()
    loaded, alone = bl.Dataset.load(tmp_path / "saved"), bl.Dataset(corpus, *encoding)
    assert_same_batches(bl.Loader(loaded, 999), bl.Loader(alone, 999))
    assert loaded.sources.tolist() == list(numbers)
    assert not source.context.execution_options.preserve_order


@in_driver
def test_ray_train_gives_each_row_to_one_worker(driver, sample, tmp_path):
    import ray.train
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    dataset = cluster_dataset(SAMPLE / "train.conllu", sample.tokenizer, sample.labels)
    collate = dataset.collator(pad_to=32)

    def consume():
        shard = ray.train.get_dataset_shard("train")
        batches = shard.iter_torch_batches(
            batch_size=3, collate_fn=collate, local_shuffle_buffer_size=8, device="cpu"
        )
        rows = [row for b in batches for row in zip(*(b[k].tolist() for k in b), strict=True)]
        rank = ray.train.get_context().get_world_rank()
        (tmp_path / f"rank-{rank}").write_bytes(pickle.dumps(rows))

    # TorchTrainer is this with a process group, whose store would listen on every interface.
    DataParallelTrainer(
        consume,
        scaling_config=ray.train.ScalingConfig(num_workers=2),
        run_config=ray.train.RunConfig(storage_path=str(tmp_path)),
        datasets={"train": dataset.rows},
    ).fit()
    first, second = (pickle.loads((tmp_path / f"rank-{r}").read_bytes()) for r in range(2))
    [whole] = bl.Loader(sample, 99, pad_to=32)
    assert len(first) == len(second)
    assert sorted(first + second) == sorted(zip(*(a.tolist() for a in whole.values()), strict=True))


@in_driver
def test_bad_data_in_a_later_shard_names_its_line(driver, files, encoding, tmp_path):
    text = files[0].read_text()
    (tmp_path / "bad.conllu").write_text(text + "1\tbroken\n\n")
    bl.Dataset(SAMPLE / "dev.conllu", encoding[0]).save(tmp_path / "saved")
    with pytest.raises(bl.DataError, match=rf"bad\.conllu:{text.count(chr(10)) + 1}\b") as caught:
        cluster_dataset(tmp_path / "bad.conllu", *encoding).save(tmp_path / "saved")
    assert caught.value.line == text.count("\n") + 1
    assert len(bl.Dataset.load(tmp_path / "saved")) == 6


@in_driver
def test_every_layout_of_rows_pads_as_a_loader_does(driver, sample, tmp_path):
    treebank, pairs = SAMPLE / "train.conllu", tmp_path / "pairs.csv"
    pairs.write_text("a,b,score\n" + "".join(f"the {n},dog {n * n},0.{n}\n" for n in range(9)))
    tree = bl.Labels.fit(treebank, arcs=bl.encoders.Heads())
    pairs = bl.read(pairs, text=("a", "b"), stream=True)
    scores = bl.Labels.fit(pairs, bl.encoders.Number("score"))
    packed = {"pack": "isolated", "max_length": 32}
    for source, labels, options, shape in [
        (treebank, tree, {"chars": bl.Vocab.count(treebank, unit="char")}, {"extras": "offsets"}),
        (pairs, scores, {}, {"extras": "word_ids"}),
        (treebank, None, packed, {"objective": "causal"}),
    ]:
        aligned = "extras" in shape
        dataset = cluster_dataset(source, sample.tokenizer, labels, aligned=aligned, **options)
        alone = bl.Dataset(source, sample.tokenizer, labels, **options)
        table = dataset.rows.take_batch(99, batch_format="pyarrow")
        assert_pads_alike(dataset, table, alone, 4, **shape)


@in_driver
def test_the_collator_refuses_what_it_cannot_pad(driver, sample):
    dataset = cluster_dataset(SAMPLE / "train.conllu", sample.tokenizer, sample.labels)
    for shape, cause in [
        ({"extras": "index"}, "no index"),
        ({"extras": "offsets"}, "aligned=True"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dataset.collator(**shape)
    table, collate = dataset.rows.take_batch(4, batch_format="pyarrow"), dataset.collator()
    ids = table["input_ids"].to_pylist()
    for rows, cause in [
        (table.drop_columns("labels"), "lack"),
        (table[:0], "no rows"),
        (table.set_column(0, "input_ids", [[row[:3] for row in ids]]), "not as they were"),
    ]:
        with pytest.raises(ValueError, match=cause):
            collate(rows)
    with pytest.raises(bl.DataError, match="pad_to"):
        dataset.collator(pad_to=2)(table)


@in_driver
def test_data_in_memory_is_pointed_to_ray_data(driver):
    with pytest.raises(ValueError, match="from_items"):
        cluster_dataset({"text": ["a"]}, bl.Tokenizer.bytes())


@in_driver
def test_an_empty_file_has_no_rows(driver, tmp_path):
    (tmp_path / "empty.conllu").touch()
    dataset = cluster_dataset(tmp_path / "empty.conllu", bl.Tokenizer.bytes())
    dataset.save(tmp_path / "saved")
    assert dataset.rows.count() == len(bl.Dataset.load(tmp_path / "saved")) == 0


@in_driver
def test_the_examples_that_need_ray(driver, tmp_path):
    import ray.train.torch

    import batchloom.ray

    os.chdir(shutil.copytree(SAMPLE, tmp_path / "sample"))
    docstrings = "\n\n".join(re.findall(r'>>>.*?(?=""")', inspect.getsource(batchloom.ray), re.S))
    examples = docstrings.replace("# doctest: +SKIP", "")
    examples = "\n".join(map(str.strip, examples.splitlines()))
    test = doctest.DocTestParser().get_doctest(examples, {"bl": bl}, "ray", None, 0)
    assert not doctest.DocTestRunner().run(test).failed

    page = (SAMPLE.parent.parent / "docs" / "trainers.md").read_text("utf-8")
    names = {}
    # Starting Ray Train takes long, and is tested above; here this process is its one worker.
    with mock.patch.object(ray.train.torch, "TorchTrainer", autospec=True):
        for block in re.findall(r"```py\n(.*?)```", page, re.S):
            exec(block, names)
    with mock.patch.object(ray.train, "get_dataset_shard", return_value=names["dataset"].rows):
        names["train_on_worker"]()
    assert len(bl.Dataset.load("encoded")) == 2


@in_driver
def test_ray_listens_and_talks_on_loopback_only(driver):
    import ray  # noqa: F401, which brings psutil

    import psutil  # isort: skip

    sockets = [s for p in psutil.Process().children(recursive=True) for s in p.net_connections()]
    addresses = {end.ip for s in sockets for end in (s.laddr, s.raddr) if end}
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


@in_driver
def test_causal_rows_end_once_in_any_order_and_reach_the_device(driver, tmp_path):
    from ray.data.collate_fn import is_tensor_batch_type

    tokenizer = bl.Tokenizer.bytes()
    (path := tmp_path / "x.txt").write_text("".join("x" * n + "\n" for n in range(1, 30)))
    for pack in None, "isolated":
        dataset = cluster_dataset(path, tokenizer, max_length=8, pack=pack)
        table = in_order(dataset.rows)
        batch = dataset.collator(objective="causal")(table.take(np.arange(len(table))[::-1]))
        assert (batch["labels"] == tokenizer.eos_id).sum() == 29
        assert is_tensor_batch_type(batch)


@in_driver
def test_a_key_that_one_shard_lacks_is_a_field(driver, tmp_path):
    import batchloom.ray

    lines = '{"text": "to Rio"}\n' * 900 + '{"text": "to Rio", "spans": [[3, 6, "LOC"]]}\n'
    (path := tmp_path / "x.jsonl").write_text(lines)
    encoding = bl.Tokenizer.bytes(), bl.Labels.fit(path, "spans")
    assert batchloom.ray.Dataset(path, *encoding, shard_bytes=9000).report().rows == 901
