"""Collecting a model's output: forms, order, merging, trees and files."""

import copy
import itertools
import multiprocessing
import pickle
import sys

import numpy as np
import pytest
import torch
from helpers import SAMPLE, conllu
from label_support import (
    BYTES,
    feed_gold,
    is_tree,
    on_pieces,
    predict_names,
    treebank,
    words,
)
from transformers import EvalPrediction
from transformers.modeling_outputs import TokenClassifierOutput

import batchloom as bl
from batchloom.encoders import Heads, RelativePOS, RelativePosition
from batchloom.predictions import compute_metrics

TRAIN = SAMPLE / "train.conllu"
PERFECT = {"labels": {"accuracy": 1}}


@pytest.fixture(scope="module")
def tagged():
    return bl.Dataset(TRAIN, BYTES, bl.Labels.fit(TRAIN, "upos"), max_length=16, overlap=6)


def one_hot(batch, classes):
    return (batch["labels"][..., None] == np.arange(classes)).astype(np.float32)


def whole(dataset, **options):
    return bl.Loader(dataset, batch_size=len(dataset), **options).peek()


FORMS = {
    "float16": lambda s: s.astype(np.float16),
    "float64": lambda s: 1 + s.astype(np.float64) * 1e-12,
    "bool": lambda s: s.astype(bool),
    "infinite": lambda s: np.where(s, np.inf, -np.inf),
    "fortran": np.asfortranarray,
    "big-endian": lambda s: s.astype(">f4"),
    "wider": lambda s: np.pad(s, [(0, 0), (0, 5), (0, 0)], constant_values=np.nan),
    "bfloat16": lambda s: torch.tensor(s).bfloat16(),
    "gradient": lambda s: torch.tensor(s, requires_grad=True),
    "model output": lambda s: TokenClassifierOutput(torch.tensor(1.0), torch.tensor(s)),
    "int32 ids": lambda s: torch.tensor(s).argmax(-1).int(),
    "list": lambda s: s.argmax(-1).tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_output_in_any_form(tagged, form):
    predictions = bl.Predictions(tagged)
    for batch in bl.Loader(tagged, max_tokens=60, shuffle=True):
        predictions.add(batch, FORMS[form](one_hot(batch, len(tagged.labels.classes))))
    assert [example["labels"] for example in predictions] == bl.read(TRAIN).column("upos")


def test_rows_are_found_by_index_with_fillers_and_left_padding(tagged):
    predictions = bl.Predictions(tagged)
    for rank in range(4):
        options = {"rank": rank, "world_size": 4, "extras": ["index"], "pad_left": True}
        for batch in bl.Loader(tagged, batch_size=1, pad_to=20, tensors="pt", **options):
            predictions.add(dict(batch), batch["labels"])
    assert len(tagged) % 4
    assert predictions.score() == PERFECT
    with pytest.raises(AttributeError, match="index"):
        predictions.add(dict(whole(tagged)), None)


def test_missing_and_repeated_rows_are_refused_and_nothing_is_lost(tagged, tmp_path):
    predictions, ids = bl.Predictions(tagged), whole(tagged)["labels"]
    with pytest.raises(bl.DataError, match="missing"):
        predictions.score()
    predictions.add([0, 2], ids[[0, 2]])
    for use in predictions.score, lambda: predictions[0], lambda: predictions.write(tmp_path / "x"):
        with pytest.raises(bl.DataError, match=r"train.conllu:\d+: .*missing.*first for row 1;"):
            use()
    assert not list(tmp_path.iterdir())
    for rows in [1, 2], [1, 1]:
        with pytest.raises(bl.DataError, match="twice"):
            predictions.add(rows, ids[rows])
    rest = [1, *range(3, len(tagged))]
    predictions.add(rest, ids[rest])
    assert predictions.score() == PERFECT


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s[1:], "has the shape"),
        (lambda s: s[:, :-1], "at least 16 pieces"),
        (lambda s: s[..., 1:], r"last axis of \d+ classes"),
        (lambda s: s[..., 0], "integer ids"),
        (lambda s: s * np.nan, "NaN"),
        (lambda s: s.argmax(-1) + 99, "there are 1. classes"),
        (lambda s: s.argmax(-1) - 99, "there are 1. classes"),
        (lambda s: {"lables": s}, 'no label set "lables"'),
        (lambda s: {}, "empty"),
    ],
)
def test_output_that_does_not_fit(tagged, change, message):
    batch = whole(tagged)
    with pytest.raises(ValueError, match=message):
        bl.Predictions(tagged).add(batch, change(one_hot(batch, len(tagged.labels.classes))))


def test_batches_and_predictions_of_another_dataset_are_refused(tagged):
    other = bl.Dataset(TRAIN, BYTES, tagged.labels)
    with pytest.raises(ValueError, match="the dataset that the batches come from"):
        bl.Predictions(tagged).add(whole(other), whole(other)["labels"])
    with pytest.raises(ValueError, match="different datasets"):
        bl.Predictions(tagged).merge(feed_gold(other))
    with pytest.raises(ValueError, match="annotated=False"):
        bl.Predictions(bl.Dataset(TRAIN, BYTES))


def share(dataset, rank):
    predictions = bl.Predictions(dataset)
    for batch in bl.Loader(dataset, batch_size=4, shuffle=True, rank=rank, world_size=2):
        predictions.add(batch, batch["labels"])
    return predictions


def test_pickled_shares_merge(tagged):
    first, second = pickle.loads(pickle.dumps([share(tagged, 0), share(tagged, 1)]))
    assert copy.copy(first).merge(second).score() == PERFECT
    assert bl.Predictions(tagged).merge([first, second]).score() == PERFECT
    with pytest.raises(bl.DataError, match="twice"):
        first.merge(first)


def gather(dataset, rank, store):
    torch.distributed.init_process_group("gloo", store.as_uri(), rank=rank, world_size=2)
    score = share(dataset, rank).gather().score()
    torch.distributed.destroy_process_group()
    return score


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_ranks_gather(tagged, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        jobs = [(tagged, rank, tmp_path / "store") for rank in range(2)]
        assert pool.starmap(gather, jobs, chunksize=1) == [PERFECT, PERFECT]


def test_metrics_for_a_trainer(tagged):
    batch = whole(tagged, pad_to=24)
    scores = one_hot(batch, len(tagged.labels.classes))
    assert compute_metrics(tagged, EvalPrediction(scores, batch["labels"])) == {"accuracy": 1}
    assert repr(tagged.compute_metrics((scores, batch["labels"]))) == "{'accuracy': 1.0}"
    for gold in batch["labels"][::-1], whole(tagged, pad_to=24, pad_left=True)["labels"]:
        with pytest.raises(ValueError, match="in order and padded on the right"):
            compute_metrics(tagged, EvalPrediction(scores, gold))

    dataset = bl.Dataset(TRAIN, BYTES, bl.Labels.fit(TRAIN, pos="upos", rel="deprel"))
    both = whole(dataset)["pos"], whole(dataset)["rel"]
    metrics = compute_metrics(dataset, EvalPrediction(both, both[::-1]))
    assert metrics == {"pos_accuracy": 1, "rel_accuracy": 1}


def test_a_saved_dataset_has_predictions_and_a_stream_none(tagged, tmp_path):
    tagged.save(tmp_path / "saved")
    feed_gold(bl.Dataset.load(tmp_path / "saved")).write(tmp_path / "out.conllu")
    assert (tmp_path / "out.conllu").read_bytes() == TRAIN.read_bytes()
    with pytest.raises(TypeError, match="stream"):
        bl.Predictions(bl.Dataset(bl.read(TRAIN, stream=True), BYTES, tagged.labels))


def test_unlabelled_input_must_suit_the_labels(tagged):
    texts = bl.Corpus.from_texts(["raw text"])
    with pytest.raises(ValueError, match="split it into words"):
        bl.Predictions(bl.Dataset(texts, BYTES, tagged.labels, annotated=False))
    with pytest.raises(bl.DataError, match='overflow="skip"'):
        bl.Dataset(words(["a b"]), BYTES, parser_data("0").labels, annotated=False, max_words=1)


def parser_data(*heads, spec=None):
    """Sentences with these heads, and the relations `root` and `obj`."""
    relations = [" ".join("obj" if int(h) else "root" for h in row.split()) for row in heads]
    corpus = words(heads, head=heads, deprel=relations)
    return bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, spec or Heads()))


def test_the_best_single_rooted_tree_is_found():
    random = np.random.default_rng(0)
    for n in range(1, 6):
        trees = np.array([t for t in itertools.product(range(n + 1), repeat=n) if is_tree(t)])
        scores = random.standard_normal((200, n, n + 1))
        scores[100:, :, 0] += 2
        scores[::3][random.random(scores[::3].shape) < 0.2] = -np.inf
        dataset = parser_data(*[" ".join(["0"] * n)] * len(scores))
        predictions = bl.Predictions.from_output(dataset, {"labels": scores})
        for row, example in zip(scores, predictions, strict=True):
            assert is_tree(example["labels"])
            best = row[np.arange(n), trees].sum(-1).max()
            assert row[np.arange(n), example["labels"]].sum() == pytest.approx(best)


@pytest.mark.parametrize(
    ("given", "heads", "repairs"),
    [
        ([0, 0, 2], [0, 1, 2], 1),
        ([2, 1, 2], [0, 1, 2], 1),
        ([0, 3, 2], [0, 1, 2], 1),
        ([9, 2, 0], [3, 3, 0], 2),
        ([-100, 3, 2], [None, 0, 2], 1),
        ([2, -100, 2], [2, None, 2], 0),
    ],
)
def test_head_ids_are_repaired(given, heads, repairs):
    predictions = bl.Predictions.from_output(parser_data("0 1 2"), {"labels": [given]})
    assert (predictions[0], predictions.repairs) == ({"labels": heads}, {"labels": repairs})


def test_only_the_root_has_the_root_relation():
    output = {"labels": [[0, 1, 1]], "labels_relations": [[0, 1, 0]]}
    predictions = bl.Predictions.from_output(parser_data("0 1 2"), output)
    assert predictions[0]["labels_relations"] == ["root", "dep", "obj"]
    assert [(note.kind, note.line) for note in predictions.notes()] == [("repaired", 1)] * 2
    output["labels_relations"] = [[[0.0, 1.0]] * 3]
    predictions = bl.Predictions.from_output(parser_data("0 1 2"), output)
    assert predictions[0]["labels_relations"] == ["root", "obj", "obj"]


def test_relation_scores_for_every_arc():
    corpus = words(["a b c"], head=["0 1 2"], deprel=["root x y"])
    dataset = bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, Heads()))
    arcs, relations = np.eye(4)[None, [2, 0, 1]], np.zeros((1, 3, 4, 3))
    relations[0, [0, 1, 2], [2, 0, 1], [2, 0, 1]] = 1
    predictions = bl.Predictions.from_output(dataset, (arcs, relations))
    assert predictions[0] == {"labels": [2, 0, 1], "labels_relations": ["y", "root", "x"]}
    with pytest.raises(ValueError, match="needs the heads"):
        bl.Predictions.from_output(dataset, {"labels_relations": relations})
    with pytest.raises(ValueError, match=r"1 \+ words"):
        bl.Predictions.from_output(dataset, {"labels": np.zeros((1, 4, 4))})


@pytest.mark.parametrize(
    ("output", "columns", "score"),
    [
        ({"labels": [[2, 0]]}, [["2", "0"], ["root", "obj"]], {"uas": 0}),
        ({"labels_relations": [[0, 0]]}, [["0", "1"], ["obj", "obj"]], {"accuracy": 0.5}),
    ],
)
def test_either_half_of_heads_may_be_left_out(tmp_path, output, columns, score):
    predictions = bl.Predictions.from_output(parser_data("0 1"), output)
    predictions.write(tmp_path / "out.conllu")
    written = bl.read(tmp_path / "out.conllu")
    assert [written.column("head")[0], written.column("deprel")[0]] == columns
    assert predictions.score() == {"labels": score}


def test_relative_classes_fall_back_on_their_runners_up():
    classes = ["a/-1", "b/1", "c/9", "root/-2", "root/-3"]
    labels = bl.Labels.from_classes(RelativePosition(), classes)
    dataset = bl.Dataset(words(["x y z"]), BYTES, labels, annotated=False)
    scores = [[0, 5, 9, 0, 0], [0, 9, 0, 8, 0], [9, 0, 0, 0, 2]]
    predictions = bl.Predictions.from_output(dataset, on_pieces(dataset, 0, scores))
    assert predictions[0] == {"labels": [2, 0, 2], "labels_relations": ["b", "root", "a"]}
    assert predictions.repairs == {"labels": 2}


def test_relative_pos_follows_the_predicted_tags():
    corpus = words(["a b c"], upos=["X N V"], head=["2 3 0"], deprel=["det obj root"])
    dataset = bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, tree=RelativePOS(), pos="upos"))
    predictions = bl.Predictions.from_output(dataset, {"tree": whole(dataset)["tree"]})
    with pytest.raises(bl.DataError, match="needs predicted tags"):
        predictions.score()
    predictions.add([0], {"pos": [[2, 1, 0]]})
    assert predictions[0]["tree"] == [3, 3, 0]


def test_every_other_byte_is_kept_and_skipped_sentences_are_blank(tmp_path):
    def file(first, second, third):
        rows = ["# note = a", "# note = b", "# free text", "1-2|zum|_|_", f"1|zu|{first}|0"]
        rows += [f"2|dem|{second}|1", "2.1|ist|AUX|_", "", "", f"1|overlong|{third}|0"]
        return "\ufeff" + conllu(*rows).replace("\n", "\r\n").rstrip()

    corpus = treebank(file("ADP", "DET", "ADP"))
    dataset = bl.Dataset(
        corpus, BYTES, bl.Labels.fit(corpus, "upos"), max_length=6, overflow="skip"
    )
    predictions = predict_names(dataset, "DET DET")
    predictions.write(tmp_path / "out.conllu")
    assert (tmp_path / "out.conllu").read_bytes().decode() == file("DET", "DET", "_")
    assert predictions.score() == {"labels": {"accuracy": 1 / 3}}
    assert predictions[-1] == {"labels": ["_"]}


def test_words_that_were_cut_off_are_wrong_even_without_features():
    corpus = words(["a b c"], feats=["_ _ _"])
    labels = bl.Labels.fit(corpus, "feats")
    dataset = bl.Dataset(corpus, BYTES, labels, max_words=1, overflow="truncate")
    assert feed_gold(dataset).score()["labels"]["accuracy"] == 1 / 3


def test_there_is_no_accuracy_without_annotation():
    labels = bl.Labels.from_classes("upos", ["X"])
    assert predict_names(bl.Dataset(words(["a"], upos=["_"]), BYTES, labels), "X").score() == {
        "labels": {}
    }
    with pytest.raises(bl.DataError, match="nothing to be scored against"):
        predict_names(bl.Dataset(words(["a"]), BYTES, labels, annotated=False), "X").score()


def test_the_source_is_protected(tmp_path):
    source = tmp_path / "gold.conllu"
    source.write_text(conllu("1|a|X|0", ""))
    labels = bl.Labels.from_classes("upos", ["X", "Y"])
    predictions = predict_names(bl.Dataset(source, BYTES, labels), "Y")
    with pytest.raises(ValueError, match="overwrite_source"):
        predictions.write(source)
    predictions.write(source, overwrite_source=True)
    assert source.read_text() == conllu("1|a|Y|0", "")
    with pytest.raises(bl.DataError, match="changed"):
        predictions.write(tmp_path / "out.conllu")


def test_gold_values_never_pose_as_predictions(tmp_path):
    dataset = bl.Dataset(TRAIN, BYTES, bl.Labels.fit(TRAIN, pos="upos", rel="deprel"))
    predictions = bl.Predictions.from_output(dataset, {"pos": whole(dataset)["pos"]})
    with pytest.raises(ValueError, match='nothing was added for "rel"'):
        predictions.write(tmp_path / "out.conllu")
    with pytest.raises(ValueError, match="names no label set"):
        predictions.write(tmp_path / "out.conllu", only=[])
    predictions.write(tmp_path / "out.conllu", only="pos")
    assert (tmp_path / "out.conllu").read_bytes() == TRAIN.read_bytes()


def test_a_tree_overrules_a_column_of_relations(tmp_path):
    dataset = bl.Dataset(TRAIN, BYTES, bl.Labels.fit(TRAIN, tree=Heads(), rel="deprel"))
    batch = whole(dataset)
    predictions = bl.Predictions.from_output(dataset, {**batch, "rel": batch["rel"].clip(max=0)})
    with pytest.warns(UserWarning, match="field of 'rel'"):
        predictions.write(tmp_path / "out.conllu")
    assert (tmp_path / "out.conllu").read_bytes() == TRAIN.read_bytes()
