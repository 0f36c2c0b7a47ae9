"""What earlier releases stored still opens. tests/stored is never written again."""

import json
import shutil
import zlib

import numpy as np
import pytest
import stored_support as stored
import xxhash
from helpers import as_lists
from stored_support import V1

import batchloom as bl

RECORD = stored.read_record()


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    stored.write_corpora(folder)
    return folder


def checksums(batches):
    return [zlib.crc32(batch.index.tobytes() + batch["input_ids"].tobytes()) for batch in batches]


def test_the_sample_with_its_labels_and_state(sample):
    loaded = bl.Dataset.load(V1 / "dataset")
    assert as_lists(bl.Loader(loaded, 5)) == as_lists(bl.Loader(sample, 5))
    assert loaded.labels == bl.Labels.load(V1 / "labels.json") == sample.labels
    loader = bl.Loader(loaded, 4, shuffle=True)
    loader.load_state_dict(json.loads((V1 / "state.json").read_text()))
    assert loader.peek().index.tolist() == [10, 4, 1, 15]


@pytest.mark.parametrize("name", stored.TOKENIZERS)
def test_tokenizers(name):
    assert stored.facts_of(stored.tokenizer(name)) == RECORD["tokenizers"][name]


def test_labels_keep_their_classes_and_their_decoding():
    labels = bl.Labels.load(V1 / "spans.json")
    assert labels.classes == ["O", "B-LOC", "I-LOC"]
    texts = bl.Dataset({"text": ["Rio"]}, bl.Tokenizer.bytes(), labels, annotated=False)
    assert bl.Predictions.from_output(texts, [[1, 2, 0]]).spans(0) == [(0, 2, "LOC")]


def assert_batches(loader, expected):
    """Later releases may add keys."""
    for found, batch in zip(as_lists(loader), expected, strict=True):
        assert {key: found[key] for key in batch} == batch


@pytest.mark.parametrize("name", RECORD["datasets"])
def test_datasets_and_their_states(corpora, name):
    record, (rebuilt, extras) = RECORD["datasets"][name], stored.datasets(corpora)[name]
    loaded = bl.Dataset.load(V1 / "datasets" / name)
    assert_batches(bl.Loader(loaded, 5, shuffle=True, extras=extras), record["batches"])
    report = loaded.report()
    assert [report.examples, report.rows, report.pieces, report.counts] == record["report"]
    assert loaded.sources.tolist() == record["sources"]
    for dataset in loaded, rebuilt:
        loader = bl.Loader(dataset, 5, shuffle=True, extras=extras)
        loader.load_state_dict(record["state"])
        assert_batches(loader, record["batches"][1:])


@pytest.mark.parametrize("name", RECORD["datasets"])
def test_datasets_find_their_corpus(corpora, tmp_path, name):
    shutil.copytree(V1 / "datasets" / name, tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "batchloom.json"
    body = manifest.read_text().rpartition('"hash"')[0].replace("/corpora", corpora.as_posix())
    manifest.write_text(f'{body}"hash": "{xxhash.xxh3_64_hexdigest(body.encode())}"\n}}\n')
    assert len(bl.Dataset.load(tmp_path).corpus) == RECORD["datasets"][name]["report"][0]


@pytest.mark.parametrize("name", RECORD["states"])
def test_a_state_finishes_its_epoch_as_it_would_have(corpora, name):
    record, make = RECORD["states"][name], stored.loaders(corpora)[name]
    loader, again, fresh = make(), make(), make()
    loader.load_state_dict(record["state"])
    batches = iter(loader)
    assert checksums(next(batches) for _ in range(30)) == record["rest"][:30]
    again.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert checksums(batches) == checksums(again) == record["rest"][30:]
    fresh.set_epoch(2)
    assert checksums(loader) == checksums(again) == checksums(fresh)


def test_a_state_from_between_epochs_starts_the_next(corpora):
    loader, fresh = (stored.loaders(corpora)["stream"]() for _ in range(2))
    loader.load_state_dict(RECORD["states"]["stream"]["between epochs"])
    fresh.set_epoch(1)
    assert checksums(loader) == checksums(fresh)


def test_a_state_from_before_its_tokenizer_was_saved(corpora):
    record, loader = RECORD["states"]["stream"]["unsaved"], stored.loaders(corpora)["stream"]()
    loader.load_state_dict(record["state"])
    assert checksums(loader) == record["rest"]


def test_a_state_of_arrays():
    values = np.arange(60, dtype=np.int64)
    loader = bl.Loader(bl.Arrays({"x": values.reshape(10, 2, 3)}, values[:10]), 4)
    loader.load_state_dict(json.loads((V1 / "arrays-state.json").read_text()))
    assert [numbers.tolist() for _, numbers in loader] == [[4, 5, 6, 7], [8, 9]]
