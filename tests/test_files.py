"""Which files a folder stands for, and what writing does to those around it."""

import gzip
import os
import sys

import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import SAMPLE, run_with_sample

import batchloom as bl

BYTES = bl.Tokenizer.bytes()
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs links, fork and /proc")


@pytest.fixture
def tree(tmp_path):
    names = ["data/a.txt", "data/__label__pos/b.txt", "data/changelog.2021.txt", "elsewhere/c.txt"]
    names += ["data/README.md", "data/d.dat", "data/.ipynb_checkpoints/a.txt", "data/.DS_Store"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"This is {name}\n")
    (tmp_path / "data/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/__again").symlink_to("__label__pos")
    (tmp_path / "elsewhere/circle").symlink_to(tmp_path / "data")
    return tmp_path / "data"


def left_out(corpus):
    notes = bl.Dataset(corpus, BYTES).report().notes
    return sorted(os.path.basename(note.path) for note in notes if note.kind == "left_out")


@linux
def test_links_are_followed_and_what_is_left_out_is_listed(tree):
    read = ["data/__label__pos/b.txt", "data/a.txt", "data/changelog.2021.txt", "elsewhere/c.txt"]
    folders = [".ipynb_checkpoints", "__again", "circle"]
    for source, files in (tree, ["README.md", "d.dat"]), (f"{tree}/**/*.txt", []):
        assert bl.read(source).column("text") == [f"This is {name}" for name in read]
        for stream in False, True:
            assert left_out(bl.read(source, stream=stream)) == sorted(folders + files)
    assert bl.read(f"{tree}/l*/*.txt").column("text") == ["This is elsewhere/c.txt"]
    assert "d.dat" not in left_out(bl.read(tree, format="text"))
    assert "README.md" not in left_out(bl.read([tree, tree / "README.md"]))


def predictions_for(source):
    labels = bl.Labels.from_classes("y", ["a"])
    return bl.Predictions.from_output(bl.Dataset(source, BYTES, labels, annotated=False), [0])


@pytest.mark.parametrize("name", ["x.jsonl", "x.jsonl.gz", "x.parquet"])
def test_a_file_that_the_caller_opened_is_not_replaced(tmp_path, monkeypatch, name):
    path, text = tmp_path / name, b'{"text": "one", "y": "gold"}\n'
    if name == "x.parquet":
        pyarrow.parquet.write_table(pa.table({"text": ["one"], "y": ["gold"]}), path)
    else:
        path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    monkeypatch.chdir(tmp_path)
    openers = [open, gzip.open] if name.endswith(".gz") else [open]
    for opener in openers:
        with opener(name, "rb") as file:
            predictions = predictions_for(file)
        with pytest.raises(ValueError, match="overwrite_source"):
            predictions.write(path)
    assert bl.read(path).column("y") == ["gold"]
    predictions.write(f"other-{name}")
    predictions.write(path, overwrite_source=True)
    assert bl.read(path).column("predicted_y" if name == "x.parquet" else "y") == ["a"]


@linux
@pytest.mark.parametrize("name", ["out.conllu", "out.parquet"])
def test_the_draft_of_a_killed_write_goes_with_the_next(tmp_path, name):
    code = """
        import resource
        predictions = bl.Predictions.from_output(dataset, bl.Loader(dataset, 99).peek())
        predictions.write(sys.argv[1])
        os.remove(sys.argv[1])
        if os.fork() == 0:
            bl.Tokenizer.bytes()
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
            predictions.write(sys.argv[1])
        print(os.WIFSIGNALED(os.wait()[1]))
    """
    assert run_with_sample(code, tmp_path / name) == "True\n"
    assert list(tmp_path.iterdir())
    (tmp_path / ".batchloom-mine").touch()
    bl.Labels.fit(SAMPLE / "train.conllu", "upos").save(tmp_path / "labels.json")
    assert sorted(os.listdir(tmp_path)) == [".batchloom-mine", "labels.json"]
