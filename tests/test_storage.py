import concurrent.futures
import json
import pickle
import random
import shutil
import sys

import pyarrow as pa
import pytest
from helpers import SAMPLE, as_lists, run_python, run_with_sample
from torch.utils.data import DataLoader

import batchloom as bl

EXTRAS = ["word_ids", "word_starts", "offsets"]


def epoch(dataset, **options):
    return as_lists(bl.Loader(dataset, 5, shuffle=True, **options))


def test_a_saved_dataset_comes_back_whole(sample, tmp_path):
    chars = bl.Vocab.count(sample.corpus, unit="char")
    labels = bl.Labels.fit(sample.corpus, pos="upos", name="sent_id")
    options = {"max_length": 9, "overflow": "truncate", "chars": chars}
    dataset = bl.Dataset(sample.corpus, sample.tokenizer, labels, **options)
    dataset.save(tmp_path, aligned=True)
    loaded = bl.Dataset.load(tmp_path)
    assert epoch(loaded, extras=EXTRAS) == epoch(dataset, extras=EXTRAS)
    assert (loaded.labels, loaded.report()) == (labels, dataset.report())
    assert loaded.sources.tolist() == dataset.sources.tolist()
    assert loaded.tokenizer.encode("The loom") == sample.tokenizer.encode("The loom")
    bl.Loader(loaded, 5).load_state_dict(bl.Loader(dataset, 5).state_dict())

    [path] = tmp_path.glob("*.arrow")
    table = pa.ipc.open_file(path).read_all()
    table.validate(full=True)
    assert table["input_ids"].to_pylist() == [row["input_ids"].tolist() for row in dataset]


@pytest.mark.parametrize("pack", [None, "joined", "isolated"])
@pytest.mark.parametrize("texts", [[], [""], ["one two three", "four"] * 30_000])
def test_raw_text_comes_back_and_can_be_saved_again(tmp_path, texts, pack):
    dataset = bl.Dataset(bl.Corpus.from_texts(texts), bl.Tokenizer.bytes(), max_length=9, pack=pack)
    dataset.save(tmp_path)
    bl.Dataset.load(tmp_path).save(tmp_path)
    loaded = bl.Dataset.load(tmp_path)
    assert as_lists(bl.Loader(loaded, 9999)) == as_lists(bl.Loader(dataset, 9999))
    assert loaded.sources.tolist() == dataset.sources.tolist()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_share_the_files(numbers, tmp_path, start):
    numbers.save(tmp_path)
    loaded = bl.Dataset.load(tmp_path)
    batches = bl.Loader(loaded, 5, shuffle=True).as_torch()
    workers = DataLoader(batches, batch_size=None, num_workers=1, multiprocessing_context=start)
    assert as_lists(workers) == epoch(numbers)


def test_saving_over_a_dataset_in_use(sample, numbers, tmp_path):
    sample.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    old = bl.Dataset.load(tmp_path)
    pickled = pickle.dumps(old)
    numbers.save(tmp_path)
    assert (epoch(old), epoch(bl.Dataset.load(tmp_path))) == (epoch(sample), epoch(numbers))
    assert len(list(tmp_path.glob("*.arrow"))) == 1
    assert (tmp_path / "notes.txt").exists()
    with pytest.raises(bl.DataError, match="load it again"):
        epoch(pickle.loads(pickled))


def test_any_damage_is_an_error(sample, tmp_path):
    sample.save(tmp_path)
    rng = random.Random(0)
    for path in sorted(tmp_path.iterdir()):
        whole = path.read_bytes()
        flips = [bytearray(whole) for _ in range(20)]
        for flipped in flips:
            flipped[rng.randrange(len(whole) - 1)] ^= 1 << rng.randrange(8)
        for damaged in b"", whole[: len(whole) // 2], *flips:
            path.write_bytes(damaged)
            with pytest.raises(bl.DataError) as caught:
                bl.Dataset.load(tmp_path)
            assert caught.value.path == str(path)
        path.write_bytes(whole)
    next(tmp_path.glob("*.arrow")).unlink()
    with pytest.raises(bl.DataError, match="missing"):
        bl.Dataset.load(tmp_path)
    with pytest.raises(FileNotFoundError):
        bl.Dataset.load(tmp_path / "absent")


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
@pytest.mark.parametrize("fate", ["full", "killed"])
def test_a_failed_save_leaves_the_old_copy(sample, tmp_path, fate):
    sample.save(tmp_path)
    code = """
        import os, resource, signal, sys, batchloom as bl
        def save():
            dataset = bl.Dataset(bl.Corpus.from_texts(["x" * 999] * 999), bl.Tokenizer.bytes())
            if sys.argv[2] == "killed":
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
            try:
                dataset.save(sys.argv[1])
            except OSError:
                print("full")
        if os.fork() == 0:
            save()
        elif os.WIFSIGNALED(os.wait()[1]):
            print("killed")
    """
    files = sorted(tmp_path.iterdir())
    assert run_python(code, tmp_path, fate) == fate + "\n"
    assert epoch(bl.Dataset.load(tmp_path)) == epoch(sample)
    assert (sorted(tmp_path.iterdir()) == files) == (fate == "full")
    sample.save(tmp_path)
    assert sorted(tmp_path.iterdir()) == files


def test_a_save_that_fails_late_leaves_no_shards(write, tmp_path):
    path = write(('{"text": "' + "x" * 9000 + '"}\n') * 8500 + "{\n", "x.jsonl")
    with pytest.raises(bl.DataError):
        bl.Dataset(bl.read(path, stream=True), bl.Tokenizer.bytes()).save(tmp_path / "saved")
    assert not list((tmp_path / "saved").iterdir())


def test_saves_at_once_leave_one_whole_dataset(sample, numbers, tmp_path):
    def save_and_load(dataset):
        dataset.save(tmp_path)
        return epoch(bl.Dataset.load(tmp_path))

    either = epoch(sample), epoch(numbers)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(found in either for found in pool.map(save_and_load, [sample, numbers] * 40))
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize("fate", ["replaced", "removed"])
def test_spawned_workers_get_the_old_data(sample, numbers, tmp_path, fate):
    sample.save(folder := tmp_path / "saved")
    batches = bl.Loader(bl.Dataset.load(folder), 5, shuffle=True).as_torch()
    numbers.save(folder) if fate == "replaced" else shutil.rmtree(folder)
    workers = DataLoader(batches, batch_size=None, num_workers=1, multiprocessing_context="spawn")
    assert as_lists(workers) == epoch(sample)


@pytest.mark.skipif(sys.platform != "linux", reason="Windows cuts no mapped file short")
@pytest.mark.parametrize("kept", [0, 0.5])
def test_saving_a_dataset_whose_file_was_cut_short(tmp_path, kept):
    code = """
        import glob
        folder = sys.argv[1]
        bl.Dataset(bl.Corpus.from_texts(["x" * 999] * 999), bl.Tokenizer.bytes()).save(folder)
        loaded, [rows] = bl.Dataset.load(folder), glob.glob(folder + "/*.arrow")
        os.truncate(rows, int(os.path.getsize(rows) * float(sys.argv[2])))
        try:
            loaded.save(folder + "/copy")
        except bl.DataError as error:
            print("cut short" in str(error), os.listdir(folder + "/copy"))
    """
    assert run_with_sample(code, tmp_path, kept) == "True []\n"


@pytest.mark.parametrize("pack", ["joined", "isolated"])
def test_a_packed_stream_finds_its_corpus_again(write, tmp_path, pack):
    text = "".join(f"line {i * i}\n" for i in range(5000))
    stream = bl.read(write(text, "x.txt"), stream=True)
    bl.Dataset(stream, bl.Tokenizer.bytes(), max_length=37, pack=pack).save(tmp_path / "d")
    assert len(bl.Dataset.load(tmp_path / "d").corpus) == 5000
    write(text.replace("line 16\n", "line 61\n"), "x.txt")
    with pytest.raises(bl.DataError, match="no longer"):
        _ = bl.Dataset.load(tmp_path / "d").corpus


@pytest.mark.parametrize(
    "versions",
    [
        [{"tokens": words, "y": ["A", "B"]} for words in (["ab", "c"], ["a", "bc"])],
        [{"text": a, "text_pair": b, "y": "A"} for a, b in (("ab", "c"), ("a", "bc"))],
    ],
)
def test_the_same_pieces_divided_otherwise_are_other_data(write, tmp_path, versions):
    def encode(example):
        path = write(json.dumps(example), "x.jsonl")
        return bl.Dataset(path, bl.Tokenizer.bytes(), bl.Labels.fit(path, "y"))

    first, second = map(encode, versions)
    first.save(tmp_path / "d")
    with pytest.raises(ValueError, match="the data differs"):
        bl.Loader(second, 1).load_state_dict(bl.Loader(first, 1).state_dict())
    with pytest.raises(ValueError, match="different datasets"):
        bl.Predictions(first).merge(bl.Predictions(second))
    with pytest.raises(bl.DataError, match="no longer"):
        bl.Predictions(bl.Dataset.load(tmp_path / "d"))


@pytest.mark.parametrize("stream", [False, True])
def test_predictions_find_the_corpus_again(sample, write, tmp_path, stream):
    text = (SAMPLE / "train.conllu").read_text()
    path = write(text)
    bl.Dataset(bl.read(path, stream=stream), sample.tokenizer, sample.labels).save(tmp_path / "d")
    loaded = bl.Dataset.load(tmp_path / "d")
    predictions = bl.Predictions(loaded)
    for batch in bl.Loader(loaded, 5, shuffle=True):
        predictions.add(batch, batch["labels"])
    assert pickle.loads(pickle.dumps(predictions)).score() == {"labels": {"accuracy": 1.0}}
    write(text.replace("loom", "boat"))
    with pytest.raises(bl.DataError, match="no longer"):
        bl.Predictions(bl.Dataset.load(tmp_path / "d"))
