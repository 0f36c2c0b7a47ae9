"""What each command writes, against the Python API and against other tools."""

import gzip
import json
import random
import re

import numpy as np
import pyarrow.parquet
import pytest
from cli_support import DEV, TOKENIZER, TRAIN, printed, refusal, run
from helpers import BERT, as_lists, conllu

import batchloom as bl


def inspect(*arguments, **options):
    return json.loads(printed("inspect", *arguments, "--json", **options))


def places(found, kind):
    return [note["line"] for note in found["notes"] if note["kind"] == kind]


def test_inspect_counts_what_the_dataset_holds(sample):
    found = inspect("-t", TOKENIZER, "-l", "upos", stdin=TRAIN.read_bytes())
    tags = [tag for sentence in sample.corpus.column("upos") for tag in sentence]
    assert (found["ok"], found["notes"]) == (True, [])
    assert (found["corpus"]["examples"], found["corpus"]["words"]) == (16, len(tags))
    assert found["dataset"]["pieces"] == sample.lengths.sum()
    counts = {c["name"]: c["count"] for c in found["dataset"]["labels"][0]["commonest"]}
    assert counts == {tag: tags.count(tag) for tag in tags}


def test_inspect_lists_every_problem(write, tmp_path):
    run("labels", TRAIN, "-l", "upos", "-l", "Heads(unknown=True)", "-o", tmp_path / "l.json")
    long = [f"{n}|the|DET|{n - 1}" for n in range(1, 10)]
    rows = [
        "1\tshort",
        "",
        "1|a|ODD|0",
        "",
        *long,
        "",
        "2|b|DET|0",
        "",
        "1|☃|EVEN|0",
        "",
        *long,
        "",
    ]
    arguments = write(conllu(*rows)), "-t", TOKENIZER, "-l", tmp_path / "l.json", "--max-words", 8
    found = inspect(*arguments, code=1)
    assert places(found, "malformed") == [1, 15]
    assert places(found, "skipped") == [5, 19]
    assert [n["line"] for n in found["notes"] if n["detail"].startswith("upos has no")] == [3, 17]
    assert places(found, "error") == [3, 5]
    assert [(u["name"], u["line"]) for u in found["dataset"]["unknown"]] == [("☃", 17)]
    text = printed("inspect", *arguments, code=1)
    assert all(f":{note['line']}: {note['detail']}" in text for note in found["notes"])


def test_inspect_lists_every_misaligned_span(write):
    row = json.dumps({"text": "the loom", "spans": [{"start": 4, "end": 6, "label": "X"}]}) + "\n"
    found = inspect(write(row * 3, "a.jsonl"), "-t", TOKENIZER, "-l", "spans", code=1)
    assert [note["line"] for note in found["notes"]] == [1, 1, 2, 3]


def test_notes_fail_only_a_strict_inspection():
    arguments = TRAIN, "-t", TOKENIZER, "--max-length", 10
    assert inspect(*arguments)["counts"] == {"split": 5}
    assert not inspect(*arguments, "--strict", code=1)["ok"]


def test_inspect_reports_an_unreadable_file_as_json():
    found = inspect(stdin=b"\xff\xfea\0", code=1)
    assert found["corpus"] is None
    assert "--encoding utf-16" in found["notes"][0]["detail"]


def test_labels_takes_every_kind_of_spec(write):
    specs = ["pos=upos", "EditTree()", "Feature(Case)", "tree=encoders.Heads(subtypes=False)"]
    saved = printed("labels", TRAIN, *(f"--labels={spec}" for spec in specs))
    e = bl.encoders
    sets = {"lemma": e.EditTree(), "Case": e.Feature("Case"), "tree": e.Heads(subtypes=False)}
    assert bl.Labels.load(write(saved, "l.json")) == bl.Labels.fit(TRAIN, pos="upos", **sets)


@pytest.mark.parametrize("extra", [[], ["--stream"]])
def test_encode_saves_the_dataset(sample, tmp_path, extra):
    arguments = "-t", TOKENIZER, "-l", "upos", "--max-length", 10, "-o", tmp_path / "out"
    assert b"split: 5" in run("encode", TRAIN, *arguments, *extra).stderr
    expected = bl.Dataset(TRAIN, sample.tokenizer, sample.labels, max_length=10)
    loaded = bl.Dataset.load(tmp_path / "out")
    assert as_lists(bl.Loader(loaded, 4)) == as_lists(bl.Loader(expected, 4))


@pytest.mark.parametrize("extra", [[], ["--stream"]])
def test_what_is_skipped_is_counted(write, extra):
    path = write(conllu("1|a|X|0", "", "1\tshort", ""))
    done = run("vocab", path, "--skip-malformed", *extra)
    assert json.loads(done.stdout) == {"a": 0}
    assert b"left out 1 malformed example" in done.stderr


def test_filter_keeps_the_bytes_of_a_real_treebank(data, hub):
    from tokenizers import Tokenizer

    path, reference = data / "ud/en_ewt-ud-dev.conllu", Tokenizer.from_file(str(hub(BERT)))
    kept = []
    for sentence in re.findall(r"(?s).+?\n\n", path.read_text("utf-8")):
        words = re.findall(r"(?m)^\d+\t([^\t]+)", sentence)
        if len(words) >= 3 and len(reference.encode(words, is_pretokenized=True)) <= 20:
            kept.append(sentence)
    done = run("filter", path, "-t", hub(BERT), "--min-words", 3, "--max-pieces", 20)
    assert done.stdout.decode() == "".join(kept)
    assert f"kept {len(kept):,} of 2,001".encode() in done.stderr


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("a.csv", 'text,n\r\n"a, b",1\r\na b c,2\r\n', 'text,n\r\n"a, b",1\r\n'),
        ("a.jsonl", '{"text":"a b c"}\n{ "text" : "" }\n', '{ "text" : "" }\n'),
        ("a.conll", "a O\nb O\nc O\n\nd  O\n\n", "d  O\n\n"),
    ],
)
def test_filter_takes_other_formats(write, tmp_path, name, content, kept):
    run("filter", write(content, name), "--max-words", 2, "-o", tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == kept


def test_filter_defaults_to_the_models_limit():
    text = "loom " * 126 + "\n" + "loom " * 127 + "\n"
    assert printed("filter", "-t", TOKENIZER, "--format", "text", stdin=text).count("\n") == 1


def test_tokenize_matches_the_reference_line_for_line(data, hub):
    from tokenizers import Tokenizer

    path = data / "text/moby-dick.txt"
    rows = Tokenizer.from_file(str(hub(BERT))).encode_batch(path.read_text("utf-8").splitlines())
    ids = printed("tokenize", path, "-t", hub(BERT)).splitlines()
    assert ids == [" ".join(map(str, row.ids)) for row in rows]
    pieces = printed("tokenize", "-t", hub(BERT), "--pieces", stdin=path.read_bytes()).splitlines()
    assert pieces == [" ".join(row.tokens) for row in rows]


def test_tokenize_takes_text_as_it_is_saved(write):
    untidy = "\ufeffé\r\n\r\nb".encode()
    expected = "195 169\n\n98\n"
    files = write(untidy, "a.txt"), write(gzip.compress(untidy), "b.txt.gz")
    assert printed("tokenize", *files, "-", "-t", "bytes", stdin=untidy) == expected * 3
    arguments = "tokenize", "-t", "bytes", "--encoding", "latin-1"
    assert printed(*arguments, stdin=b"\xe9\n\nb\n") == expected


def test_tokenize_writes_a_line_for_each_example(sample, write):
    lines = printed("tokenize", TRAIN, "-t", TOKENIZER).splitlines()
    assert lines == [" ".join(map(str, row["input_ids"])) for row in sample]
    pairs = write('{"a": "the\\nloom", "b": "wool"}', "a.jsonl")
    arguments = "tokenize", pairs, "--text", "a,b", "-t", TOKENIZER, "--pieces"
    assert printed(*arguments) == "[CLS] the loom [SEP] wool [SEP]\n"
    assert printed(*arguments, "--no-special") == "the loom wool\n"


def test_a_piece_stays_one_word(write, tmp_path):
    bl.Tokenizer.from_vocab({"New York": 0, "a\n\x1b": 1}).save(tmp_path / "t")
    path = write(json.dumps({"tokens": ["New York", "a\n\x1b"]}), "a.jsonl")
    assert printed("tokenize", path, "-t", tmp_path / "t", "--pieces") == "New\\x20York a\\n\\x1b\n"


def spoil(dataset, path):
    """Write gold labels with some swapped, and return their scores."""
    rng, predictions = np.random.default_rng(0), bl.Predictions(dataset)
    for batch in bl.Loader(dataset, 64):
        output = {}
        for key in batch.keys() - {"input_ids", "attention_mask"}:
            swapped = (rng.random(batch[key].shape) < 0.2) & (batch[key] >= 0)
            output[key] = np.where(swapped, rng.integers(0, 2, batch[key].shape), batch[key])
        predictions.add(batch, output)
    predictions.write(path)
    return predictions.score(per_class=True)


def test_score_matches_the_ud_scorer(data, bert, tmp_path):
    from udtools import udeval

    gold, path = data / "ud/en_ewt-ud-dev.conllu", tmp_path / "predicted.conllu"
    sets = {"upos": "upos", "feats": "feats", "lemma": bl.encoders.EditTree()}
    spoil(bl.Dataset(gold, bert, bl.Labels.fit(gold, heads=bl.encoders.Heads(), **sets)), path)
    ours = json.loads(printed("score", gold, "-", "--json", stdin=path.read_bytes()))
    theirs = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in (gold, path)))
    assert ours["heads"]["las"] < 0.9
    assert ours["upos"]["accuracy"] == pytest.approx(theirs["UPOS"].f1)
    assert ours["feats"]["ud_accuracy"] == pytest.approx(theirs["UFeats"].f1)
    assert ours["lemma"]["ud_accuracy"] == pytest.approx(theirs["Lemmas"].f1)
    assert ours["heads"]["uas"] == pytest.approx(theirs["UAS"].f1)
    assert ours["heads"]["las"] == pytest.approx(theirs["LAS"].f1)


@pytest.mark.parametrize(
    ("name", "field", "spec"),
    [
        ("ner/wnut17-dev.conll", "tag", "tag"),
        ("text/banking77-test.csv", "category", "category"),
        (
            "ner/fashion_brands_eval.head.jsonl",
            "spans",
            bl.encoders.Spans("spans", misaligned="expand"),
        ),
    ],
)
def test_score_matches_the_predictions_that_were_written(data, bert, tmp_path, name, field, spec):
    gold = data / name
    path = tmp_path / gold.name
    expected = spoil(bl.Dataset(gold, bert, bl.Labels.fit(gold, **{field: spec})), path)
    assert (
        json.loads(printed("score", gold, path, "-l", field, "--per-class", "--json")) == expected
    )


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("a O\nx O\n\nc O\n", 'p.conll:2: the word is "x", but "b" at'),
        ("a O\n\nb O\nc O\n", "p.conll:1: the example has 1 words, but 2"),
        ("a O\nb O\n", "g.conll:4: the predictions end"),
        ("a O\nb O\n\nc O\n\nd O\n", "p.conll:6: the gold file ends"),
        ("", "g.conll:1: the predictions end"),
    ],
)
def test_score_refuses_files_that_differ(write, predicted, message):
    files = write("a O\nb B-X\n\nc O\n", "g.conll"), write(predicted, "p.conll")
    assert message in refusal("score", *files, code=1)


def test_score_leaves_out_what_is_not_annotated(write):
    gold = write(conllu("1|a|X|0", ""))
    predicted = write("1\ta\ta\tY\tZ\tA=b\t_\troot\t_\t_\n", "predicted.conllu")
    scored = re.findall(r"(?m)^  (\w+) +accuracy +0.0000", printed("score", gold, predicted))
    assert scored == ["upos", "feats", "heads"]  # _ in FEATS is a value


def test_score_names_the_columns_that_were_only_copied(sample, tmp_path):
    path = tmp_path / "predicted.conllu"
    expected = spoil(sample, path)["labels"]["accuracy"]
    assert json.loads(printed("score", TRAIN, path, "--json")) == {"upos": {"accuracy": expected}}
    shown = printed("score", TRAIN, path)
    assert "1.0000" not in shown
    assert re.search("equal the gold columns throughout: .*feats, lemma, head, deprel", shown)
    assert scores(TRAIN, path, "-l", "lemma")["lemma"]["accuracy"] == 1

    path.write_text(TRAIN.read_text().replace("\t2\tdet", "\t0\tdet", 1))
    found = json.loads(printed("score", TRAIN, path, "--json"))
    assert {name: list(metrics) for name, metrics in found.items()} == {"heads": ["uas"]}


def scores(*arguments):
    return json.loads(printed("score", *arguments, "--per-class", "--json"))


def test_score_matches_spans_that_share_a_start(write):
    def spans(name, *listed):
        return write(json.dumps({"text": "Bank of Oslo", "spans": listed}), name)

    gold = spans("g.jsonl", (0, 4, "A"), (0, 12, "A"), (0, 12, "B"), (8, 12, "B"))
    found = scores(gold, spans("p.jsonl", (0, 12, "B"), (0, 7, "A"), (0, 12, "A"), (0, 4, "A")))
    assert (found["spans"]["precision"], found["spans"]["recall"]) == (0.75, 0.75)


def test_score_takes_no_gold_column_of_a_table_for_a_prediction(tmp_path):
    corpus, gold = bl.read(TRAIN), tmp_path / "gold.parquet"
    fields = ["form", "lemma", "upos", "xpos", "feats", "head", "deprel"]
    pyarrow.parquet.write_table(pyarrow.table({f: corpus.column(f) for f in fields}), gold)
    labels = bl.Labels.fit(gold, upos="upos", heads=bl.encoders.Heads())
    dataset = bl.Dataset(gold, bl.Tokenizer.bytes(), labels, max_words=7, overflow="skip")
    batch = bl.Loader(dataset, 16).peek()
    predictions = bl.Predictions.from_output(dataset, {**batch, "heads": batch["heads"] // 2})
    predictions.write(tmp_path / "out.parquet")
    assert predictions.score()["heads"]["uas"] < 0.5
    assert scores(gold, tmp_path / "out.parquet") == predictions.score(per_class=True)


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        (bl.encoders.Number("y"), "Number(y)"),
        (bl.encoders.Column("y"), "y"),
        (bl.encoders.Column("y", mapping={1: 0, 2: 1, 3: 2}), "Column(y, mapping={1:0, 2:1, 3:2})"),
    ],
)
def test_score_reads_back_renamed_and_skipped_examples(write, tmp_path, spec, text):
    gold = write("text,y\na,1\nlong,1\nb,2\nc,3\n", "gold.csv")
    labels = bl.Labels.fit(gold, y=spec)
    dataset = bl.Dataset(gold, bl.Tokenizer.bytes(), labels, max_length=2, overflow="skip")
    predictions = bl.Predictions.from_output(dataset, [0, 1, 2])
    predictions.write(tmp_path / "out.csv")
    assert scores(gold, tmp_path / "out.csv", "-l", text) == predictions.score(per_class=True)


def test_saved_labels_may_be_compressed(tmp_path):
    run("labels", TRAIN, "-l", "pos=upos", "-o", tmp_path / "labels.json.gz")
    assert scores(DEV, DEV, "-l", tmp_path / "labels.json.gz")["pos"]["accuracy"] == 1


def test_tokenize_does_not_take_a_later_treebank_for_lines(write):
    arguments = "tokenize", write("a b\n", "a.txt"), DEV, "-t", "bytes"
    assert "read each kind by itself" in refusal(*arguments, code=1)


@pytest.mark.parametrize("name", ["map.bin.gz", "rules.tsv.zst"])
def test_charsmap_reads_what_it_compressed(write, tmp_path, name):
    run("charsmap", "build", "identity", "--fold-case", "-o", tmp_path / name)
    assert printed("charsmap", "apply", tmp_path / name, write("AΣ\n", "a.txt")) == "aσ\n"


def test_vocab_counts_as_the_api_does(tmp_path):
    run("vocab", DEV, "--chars", "--min-frequency", 2, "-o", tmp_path / "v.json")
    assert bl.Vocab.load(tmp_path / "v.json") == bl.Vocab.count(DEV, "char", min_frequency=2)
    arguments = "vocab", "--format", "text", "--to", "term-frequency"
    assert printed(*arguments, stdin="b a b") == "2\nb 2\na 1\n"


def test_charsmap_goes_round(tmp_path):
    rules = run("charsmap", "build", "nmt_nfkc").stdout
    blob = run("charsmap", "compile", stdin=rules).stdout
    assert bl.CharsMap.from_bytes(blob).rules() == bl.CharsMap.named("nmt_nfkc").rules()
    assert run("charsmap", "decompile", stdin=blob).stdout == rules
    run("charsmap", "build", "nmt_nfkc", "-o", tmp_path / "map.bin")
    assert run("charsmap", "decompile", tmp_path / "map.bin").stdout == rules
    assert "<stdin>:2: " in refusal("charsmap", "compile", stdin="41\t42\nzz\t1\n", code=1)


def test_charsmap_apply_matches_sentencepiece_and_keeps_line_endings(write):
    from sentencepiece import SentencePieceNormalizer

    spaces = ["add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces"]
    reference = SentencePieceNormalizer(rule_name="nmt_nfkc", **dict.fromkeys(spaces, False))
    rng = random.Random(0)
    lines = ["".join(rng.choices("aＢ①ﬁe\u0301 \t", k=rng.randrange(9))) for _ in range(500)]
    expected = "\r\n".join(map(reference.normalize, lines))
    assert printed("charsmap", "apply", "nmt_nfkc", stdin="\r\n".join(lines)) == expected
    rules = write("DF\t53 53\n", "rules.tsv")
    assert printed("charsmap", "apply", rules, "--fold-case", stdin="Fuß\n") == "fuss\n"
