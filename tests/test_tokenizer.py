"""Loading, saving and calling tokenizers."""

import concurrent.futures
import json
import multiprocessing
import pickle
import random
import shutil

import numpy as np
import pyarrow as pa
import pytest
import tokenizers
from tokenizer_support import assert_rows, assert_same_as_tokenizers, mixes

import batchloom as bl

BERT, GPT2 = "google-bert/bert-base-cased", "openai-community/gpt2"
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "walk", "##ed", "Walk"]


@pytest.fixture(scope="module")
def bert(hub):
    return bl.Tokenizer.load(hub(BERT))


@pytest.mark.parametrize(
    ("name", "pad", "eos", "limit", "first_position"),
    [
        (BERT, 0, 102, 512, 0),
        ("sentence-transformers/all-mpnet-base-v2", 1, 2, 512, 2),
        ("FacebookAI/roberta-base", 1, 2, 512, 2),
        ("facebook/bart-large-mnli", 1, 2, 1024, 0),
        (GPT2, None, 50256, 1024, 0),
        ("google-t5/t5-small", 0, 1, 512, 0),
    ],
)
def test_hub_names_bring_roles_and_limits(hub, name, pad, eos, limit, first_position):
    hub(name)
    tokenizer = bl.Tokenizer.load(name)
    assert (tokenizer.pad_id, tokenizer.eos_id, tokenizer.max_length) == (pad, eos, limit)
    dataset = bl.Dataset(bl.Corpus.from_texts(["Hi"]), bl.Tokenizer.load(tokenizer, pad_token="!"))
    batch = next(iter(bl.Loader(dataset, 1, extras=["position_ids"])))
    assert batch["position_ids"][0, 0] == first_position


@pytest.mark.parametrize("name", [BERT, "FacebookAI/roberta-base", "google-t5/t5-small"])
def test_live_transformers_objects_with_added_tokens(hub, name):
    from transformers import AutoTokenizer

    hub(name)
    live = AutoTokenizer.from_pretrained(name)
    live.add_tokens(["Kowalczyk", "the I"])
    live.add_special_tokens({"pad_token": "<fill>"})
    ours = bl.Tokenizer.load(live)
    assert_same_as_tokenizers(
        ours, live.backend_tokenizer, mixes(1500, extra=["Kowalczyk", "<fill>"])
    )
    assert (len(ours), ours.pad_id) == (len(live), live.pad_token_id)
    assert ours.max_length == live.model_max_length


def test_stored_truncation_and_padding_are_ignored(hub):
    live = tokenizers.Tokenizer.from_file(str(hub(BERT)))
    expected = live.encode("a b c d e f").ids
    live.enable_truncation(4)
    live.enable_padding(length=20)
    ours = bl.Tokenizer.load(live)
    assert (ours.encode("a b c d e f"), ours.max_length) == (expected, None)


@pytest.mark.parametrize(
    "name", [BERT, "google-bert/bert-base-uncased", "sentence-transformers/all-mpnet-base-v2"]
)
def test_vocab_txt_with_its_configuration(hub, tmp_path, name):
    for filename in ["vocab.txt", "tokenizer_config.json", "config.json"]:
        shutil.copy(hub(name, filename), tmp_path)
    texts = [text for text in mixes(2000) if "<unk>" not in text and "<mask>" not in text]
    texts = [text for text in texts if "mpnet" not in name or "[" not in text]
    expected = list(bl.Tokenizer.load(hub(name)).encode_batch(texts))
    for source in [tmp_path, tmp_path / "vocab.txt"]:
        assert_rows(bl.Tokenizer.load(source).encode_batch(texts), "ids", expected, texts)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_vocab_txt_needs_its_casing(tmp_path, encoding, newline):
    path = tmp_path / "pieces.txt"
    path.write_bytes(newline.join(PIECES).encode(encoding))
    with pytest.raises(ValueError, match="lowercase=True or lowercase=False"):
        bl.Tokenizer.load(path)
    assert bl.Tokenizer.load(path, lowercase=False).encode("Walked [PAD]") == [2, 6, 5, 0, 3]
    assert bl.Tokenizer.load(path, lowercase=True).encode("Walked") == [2, 4, 5, 3]


def test_bad_sources(tmp_path, bert):
    for missing in [tmp_path / "absent.json", "absent.json", tmp_path]:
        with pytest.raises(FileNotFoundError):
            bl.Tokenizer.load(missing)
    for name, content, line in [
        ("cut.json", b'{\n"model": {\n"vocab": {"a"', 3),
        ("list.json", b"[1]", 1),
        ("mapping.json", b'{"a": 1}', None),
        ("empty.model", b"", None),
        ("pointer.model", b"version https://git-lfs.github.com/spec/v1\n", None),
        ("latin.txt", b"[UNK]\n\xe9\n", 2),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(bl.DataError) as caught:
            bl.Tokenizer.load(tmp_path / name, lowercase=True if ".txt" in name else None)
        assert (caught.value.path, caught.value.line) == (str(tmp_path / name), line)
    with pytest.raises(TypeError, match="cannot load a tokenizer from a dict"):
        bl.Tokenizer.load({})
    for options in [{"pad_token": "<none>"}, {"lowercase": True}, {"framing": "t5"}]:
        with pytest.raises(ValueError, match=r"not in the vocabulary|only for"):
            bl.Tokenizer.load(bert, **options)


def describe(tokenizer):
    roles = tokenizer.pad_id, tokenizer.unk_id, tokenizer.eos_id, tokenizer.special_ids
    return tokenizer.encode_batch(mixes(200)).ids.tolist(), roles, tokenizer.max_length


def test_saving_and_pickling_keep_everything(hub, tmp_path):
    rules = bl.CharsMap.from_rules({"the": "Oslo"})
    (tmp_path / "vocab.txt").write_text("\n".join(PIECES))
    for tokenizer in [
        bl.Tokenizer.load(hub(GPT2), pad_token="<|endoftext|>", max_length=77, charsmap=rules),
        bl.Tokenizer.load(hub("google-t5/t5-small", "spiece.model"), framing="t5"),
        bl.Tokenizer.load(tmp_path / "vocab.txt", lowercase=True),
        bl.Tokenizer.from_vocab({"the": 7, "a": 2_000_000_000}),
        bl.Tokenizer.bytes(),
    ]:
        tokenizer.save(tmp_path / "saved")  # over the one before
        assert describe(bl.Tokenizer.load(tmp_path / "saved")) == describe(tokenizer)
        assert describe(pickle.loads(pickle.dumps(tokenizer))) == describe(tokenizer)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "saved" / "tokenizer.json"))
    assert theirs.encode("Walked").ids == [2, 4, 5, 3]


def test_transformers_reads_a_saved_folder(hub, tmp_path):
    from transformers import AutoTokenizer

    shutil.copy(hub(BERT, "config.json"), tmp_path)
    ours = bl.Tokenizer.load(hub(BERT), max_length=99)
    ours.save(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert theirs.encode("Oslo") == ours.encode("Oslo")
    assert (theirs.model_max_length, theirs.pad_token_id) == (99, 0)


def test_a_model_configuration_as_python_writes_it(hub, tmp_path):
    shutil.copy(hub(BERT), tmp_path)
    configuration = {"max_position_embeddings": 128, "limit": [-np.inf, np.nan]}
    (tmp_path / "config.json").write_text(json.dumps(configuration))
    assert bl.Tokenizer.load(tmp_path).max_length == 128


def test_stages_that_would_blow_text_up_are_refused(tmp_path):
    double = {"type": "Replace", "pattern": {"String": "q"}, "content": "qq"}
    normalizer = {"type": "Sequence", "normalizers": [double] * 50}
    path = tmp_path / "bomb.json"
    path.write_text(json.dumps({"model": {"vocab": {"a": 0}}, "normalizer": normalizer}))
    with pytest.raises(bl.DataError, match="times longer"):
        bl.Tokenizer.load(path)


def test_a_later_format_is_refused(tmp_path):
    bl.Tokenizer.bytes().save(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    configuration = json.loads(path.read_text())
    configuration["batchloom"]["version"] = 2
    path.write_text(json.dumps(configuration))
    with pytest.raises(bl.DataError, match="format 2"):
        bl.Tokenizer.load(tmp_path)


@pytest.mark.parametrize(
    "source", [(BERT,), (GPT2,), ("google-t5/t5-small",), ("google-t5/t5-small", "spiece.model")]
)
def test_a_charsmap_goes_in_front_of_any_tokenizer(hub, source):
    rules = bl.CharsMap.from_rules({"ß": "ss", "the": "THE", "\u200b": " ", "1": "", "a,": "a"})
    plain, ruled = bl.Tokenizer.load(hub(*source)), bl.Tokenizer.load(hub(*source), charsmap=rules)
    texts = [text for text in mixes(3000) if "<" not in text]
    expected = list(plain.encode_batch(rules.normalize(texts)))
    assert_rows(ruled.encode_batch(texts), "ids", expected, texts)
    encoded = ruled.encode_batch(["the"], offsets=True, add_special_tokens=False)
    assert encoded.offsets[-1, 1] == 3


def test_a_charsmap_leaves_special_tokens_alone(bert):
    folded = bl.Tokenizer.load(bert, charsmap=bl.CharsMap.from_rules({"S": "s"}))
    assert folded.encode("So [SEP]") == bert.encode("so [SEP]")


def test_from_vocab():
    tokenizer = bl.Tokenizer.from_vocab({"[UNK]": 5, "New York": 900, "a": 0, "an": 0})
    assert (len(tokenizer), tokenizer.unk_id, tokenizer.pad_id) == (902, 5, 901)
    assert tokenizer.encode(" an\ta New York") == [0, 0, 5, 5]
    assert tokenizer.encode_words([["New York", "<pad>"]], literal=True).ids.tolist() == [900, 5]
    assert tokenizer.decode([900, 5, 901]) == "New York [UNK]"
    assert bl.Tokenizer.from_vocab(bl.Vocab({"a": 3}), unk_token="?").encode("a b") == [3, 4]
    for bad in [{}, {"a": -1}, {"a": 2**31}]:
        with pytest.raises(ValueError, match=r"terms|id"):
            bl.Tokenizer.from_vocab(bad)


def test_bytes():
    tokenizer, texts = bl.Tokenizer.bytes(), mixes(500)
    assert_rows(tokenizer.encode_batch(texts), "ids", [list(t.encode()) for t in texts], texts)
    assert all(tokenizer.decode(tokenizer.encode(text)) == text for text in texts)
    encoded = tokenizer.encode_batch(["é b"], offsets=True, word_ids=True)
    assert encoded.offsets.tolist() == [[0, 1], [0, 1], [1, 2], [2, 3]]
    assert encoded.word_ids.tolist() == [0, 0, 1, 1]
    assert tokenizer.decode(np.array([0xE2, 0x82, 65, 256])) == "\ufffdA"


def test_any_column_of_strings(bert):
    texts = mixes(60)
    expected = [bert.encode(text) for text in texts]
    for column in [
        texts,
        iter(texts),
        np.array(texts, object),
        pa.array(["x", *texts])[1:],
        pa.array(texts, pa.string_view()),
        pa.array(texts).dictionary_encode(),
        pa.chunked_array([texts[:7], [], texts[7:]], pa.large_string()),
    ]:
        encoded = bert.encode_batch(column)
        assert [row.tolist() for row in encoded] == expected
        assert (len(encoded), encoded[-1].tolist()) == (60, expected[-1])
    assert bert.encode_batch([], offsets=True).offsets.shape == (0, 2)


def test_bad_texts(bert):
    for texts in [["a", "\ud800"], pa.array(["a", None])]:
        with pytest.raises(bl.DataError) as caught:
            bert.encode_batch(texts)
        assert caught.value.line == 2
    for call, argument in [
        (bert.encode, b"a"),
        (bert.encode, ["a"]),
        (bert.encode_batch, "a"),
        (bert.encode_batch, ["a", None]),
        (bert.encode_batch, pa.array([1])),
        (bert.encode_words, ["a b"]),
        (bert.decode, [1.5]),
    ]:
        with pytest.raises(TypeError):
            call(argument)
    with pytest.raises(ValueError, match="as many of each"):
        bert.encode_batch(["a"], [])
    with pytest.raises(ValueError, match="-100"):
        bert.decode([-100])


@pytest.mark.parametrize("rows", [0, 5, 2000])
def test_padding(hub, rows):
    texts, tokenizer = mixes(rows), bl.Tokenizer.load(hub(GPT2))
    with pytest.raises(ValueError, match="pad_token="):
        tokenizer.encode_padded(texts)
    batch = bl.Tokenizer.load(tokenizer, pad_token="<|endoftext|>").encode_padded(texts)
    encoded, kept = tokenizer.encode_batch(texts), batch["attention_mask"] == 1
    assert kept.sum(axis=1).tolist() == np.diff(encoded.bounds).tolist()
    assert batch["input_ids"][kept].tolist() == encoded.ids.tolist()
    assert (batch["input_ids"][~kept] == 50256).all()


def test_threads_share_a_tokenizer(hub, bert):
    shared = bl.Tokenizer.load(hub(BERT))
    batches = [mixes(1500, seed) for seed in range(8)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for texts, encoded in zip(batches, pool.map(shared.encode_batch, batches), strict=True):
            assert [row.tolist() for row in encoded] == list(map(bert.encode, texts))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_uses_its_parents_tokenizer(bert):
    def work():
        return bert.encode("Oslo"), bert.encode_batch(["Oslo"]).ids.tolist()

    expected, context = work(), multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(work()))
    child.start()
    assert answers.get(timeout=60) == expected
    child.join()


@pytest.mark.parametrize("name", [BERT, GPT2, "google/flan-t5-small"])
def test_huge_words_and_runs(hub, name):
    theirs = tokenizers.Tokenizer.from_file(str(hub(name)))
    texts = [unit * 30_000 + "x" for unit in ["ab", " ", "\u0301", "a....", "\xa0 ", "語"]]
    rng = random.Random(0)
    for units in ["abcdefghijklmnopqrstuvwxyz", "ae", "-=", ["-" * 31, "_" * 64, "."], "ÃÂ"]:
        texts += ["".join(rng.choices(units, k=size)) for size in [30, 100, 300, 2000]]
    assert_same_as_tokenizers(bl.Tokenizer.load(hub(name)), theirs, texts)
