"""Real treebanks through every encoder and back, held against the official UD tools."""

import io

import numpy as np
import pytest
from helpers import BERT
from label_support import blanked, feed_gold
from udtools import Validator, udeval

import batchloom as bl
from batchloom.encoders import EditTree, Feature, Heads, RelativePOS, RelativePosition

TREEBANKS = [
    "de_gsd-ud-dev", "en_ewt-ud-dev", "en_ewt-ud-test", "en_ewt-ud-train", "fi_tdt-ud-dev",
    "he_iahltwiki-ud-dev", "hi_pud-ud-test.head", "ja_gsd-ud-dev.head", "ko_gsd-ud-test.head",
    "ru_gsd-ud-test", "vi_vtb-ud-test", "zh_gsd-ud-test",
]  # fmt: skip
WORD_COLUMNS = {"upos": "upos", "xpos": "xpos", "feats": "feats", "lemma": EditTree()}
WINDOWS = {"max_length": 12, "overlap": 4}

# For each mix: its label sets, the columns that they fill, and the dataset's options.
MIXES = {
    "columns": (WORD_COLUMNS, list(WORD_COLUMNS), WINDOWS),
    "position": ({"tree": RelativePosition()}, ["head", "deprel"], WINDOWS),
    "upos": ({"tree": RelativePOS(), "upos": "upos"}, ["upos", "head", "deprel"], WINDOWS),
    "xpos": ({"tree": RelativePOS("xpos", every_piece=True)}, ["head", "deprel"], WINDOWS),
    "heads": ({"tree": Heads()}, ["head", "deprel"], {"max_length": None}),
}


@pytest.fixture(scope="module")
def tokenizer(hub):
    return bl.Tokenizer.load(hub(BERT))


def assert_perfect(predictions):
    for name, metrics in predictions.score().items():
        assert set(metrics.values()) == {1.0}, name
    assert not any(predictions.repairs.values())


@pytest.mark.parametrize("name", TREEBANKS)
def test_gold_labels_reproduce_the_file(data, tokenizer, tmp_path, name):
    source, out = data / "ud" / f"{name}.conllu", tmp_path / "out.conllu"
    corpus, text = bl.read(source), source.read_bytes()
    for mix, (specs, fields, options) in MIXES.items():
        labels = bl.Labels.fit(corpus, **specs)
        gold = bl.Dataset(corpus, tokenizer, labels, **options)
        assert (len(gold) > len(corpus)) == (options is WINDOWS)
        predictions = feed_gold(gold)
        assert_perfect(predictions)
        predictions.write(out)
        assert out.read_bytes() == text, mix

        blank = bl.read(io.BytesIO(blanked(text, *fields)), format="conllu")
        unlabelled = bl.Dataset(blank, tokenizer, labels, annotated=False, **options)
        feed_gold(gold, unlabelled, pad_left=True).write(out)
        assert out.read_bytes() == text, mix


@pytest.mark.parametrize("name", TREEBANKS)
def test_single_features_rebuild_feats(data, tokenizer, tmp_path, name):
    source, out = data / "ud" / f"{name}.conllu", tmp_path / "out.conllu"
    corpus, text = bl.read(source), source.read_bytes()
    cells = {cell for sentence in corpus.column("feats") for cell in sentence} - {"_"}
    keys = sorted({pair.split("=")[0] for cell in cells for pair in cell.split("|")})
    specs = {key: Feature(key) for key in reversed(keys)}
    labels = bl.Labels.fit(corpus, **specs, space=Feature("SpaceAfter", "misc"))
    gold = bl.Dataset(corpus, tokenizer, labels, **WINDOWS)
    assert_perfect(feed_gold(gold))
    blank = bl.read(io.BytesIO(blanked(text, "feats")), format="conllu")
    feed_gold(gold, bl.Dataset(blank, tokenizer, labels, **WINDOWS, annotated=False)).write(out)
    assert out.read_bytes() == text


@pytest.mark.parametrize("missing", [["lemma"], ["xpos"], ["head", "deprel"]])
def test_a_column_that_nobody_annotated(data, tokenizer, tmp_path, missing):
    text = blanked((data / "ud/de_gsd-ud-dev.conllu").read_bytes(), *missing)
    corpus = bl.read(io.BytesIO(text), format="conllu")
    for tree in RelativePOS("xpos"), Heads():
        labels = bl.Labels.fit(corpus, **WORD_COLUMNS, tree=tree)
        predictions = feed_gold(bl.Dataset(corpus, tokenizer, labels))
        assert_perfect(predictions)
        predictions.write(tmp_path / "out.conllu")
        assert (tmp_path / "out.conllu").read_bytes() == text


def noisy_scores(random, ids, classes):
    """Scores under which the right id wins about half the time."""
    scores = random.standard_normal((*ids.shape, classes), np.float32)
    np.put_along_axis(scores, ids.clip(0)[..., None], np.sqrt(2 * np.log(classes)) - 0.3, -1)
    return scores


@pytest.mark.parametrize("as_ids", [False, True])
@pytest.mark.parametrize("tree", [Heads(), RelativePOS(), RelativePosition()], ids=lambda e: e.kind)
@pytest.mark.parametrize("name", ["en_ewt-ud-test", "vi_vtb-ud-test"])
def test_the_official_tools_agree(data, tokenizer, tmp_path, name, tree, as_ids):
    sentences = (data / "ud" / f"{name}.conllu").read_bytes().split(b"\n\n")
    source, out = tmp_path / "gold.conllu", tmp_path / "out.conllu"
    source.write_bytes(b"\n\n".join(sentences[:120]) + b"\n\n")
    labels = bl.Labels.fit(source, **WORD_COLUMNS, tree=tree)
    dataset = bl.Dataset(source, tokenizer, labels)
    predictions, random = bl.Predictions(dataset), np.random.default_rng(0)
    for batch in bl.Loader(dataset, batch_size=16, shuffle=True):
        sizes = {key: len(labels[key]) for key in labels}
        if tree.kind == "heads":
            sizes |= {"tree": 1 + batch["tree"].shape[1], "tree_relations": sizes["tree"]}
        output = {key: noisy_scores(random, batch[key], n) for key, n in sizes.items()}
        predictions.add(batch, {k: v.argmax(-1) for k, v in output.items()} if as_ids else output)
    predictions.write(out)

    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (source, out)))
    score = predictions.score()
    assert 0.05 < score["tree"]["las"] < 0.95
    assert predictions.repairs["tree"] == sum(n.detail[:5] == "tree:" for n in predictions.notes())
    ours = {
        "UPOS": score["upos"]["accuracy"],
        "XPOS": score["xpos"]["ud_accuracy"],
        "UFeats": score["feats"]["ud_accuracy"],
        "Lemmas": score["lemma"]["ud_accuracy"],
        "UAS": score["tree"]["uas"],
        "LAS": score["tree"]["las"],
    }
    assert ours == pytest.approx({metric: official[metric].f1 for metric in ours}, abs=1e-12)

    log = io.StringIO()
    state = Validator(lang=name[:2], level=2, output=log).validate_files([str(out)])
    assert state.passed(), log.getvalue()
