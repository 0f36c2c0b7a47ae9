"""The examples learn the sample treebank, and the official scorer takes their files."""

import runpy
import sys

import pytest
from helpers import SAMPLE
from udtools import udeval

TRAIN = SAMPLE / "train.conllu"
OPTIONS = "--tokenizer", SAMPLE / "tokenizer", "--epochs", 30, "--device", "cpu"


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.syspath_prepend(SAMPLE.parent)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(SAMPLE.parent / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run_example


def official(path):
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in (TRAIN, path)))
    return {metric: score.f1 for metric, score in scores.items()}


def test_the_tagger_learns_and_is_loaded_again(run, tmp_path):
    first, *_, last = run("train_multitask.py", TRAIN, TRAIN, tmp_path, *OPTIONS)
    scores = official(tmp_path / "predicted.conllu")
    assert min(scores["UPOS"], scores["UFeats"], scores["Lemmas"]) > 0.9
    assert f"upos {scores['UPOS']:.4f}" in last
    assert f"upos {scores['UPOS']:.4f}" not in first

    rows = [line.split("\t") for line in TRAIN.read_text().split("\n\n")[0].split("\n")]
    rows = [row for row in rows if row[0].isdigit()]
    tagged = run("tag_sentence.py", tmp_path, *(row[1] for row in rows))
    assert tagged == ["\t".join([*row[1:4], row[5]]) for row in rows]


def test_the_parser_learns(run, tmp_path):
    *_, last = run("train_parser.py", TRAIN, TRAIN, tmp_path / "parsed.conllu", *OPTIONS)
    scores = official(tmp_path / "parsed.conllu")
    assert scores["LAS"] > 0.9
    assert last == f"epoch 30: UAS {scores['UAS']:.4f}, LAS {scores['LAS']:.4f}"
