"""What a causal model needs of a batch: the end token, positions, and examples kept apart."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
import transformers
from causal_support import (
    BYTES,
    END,
    FAMILIES,
    GROUPED,
    SMALL,
    TEXTS,
    encode,
    isolated,
    mean_loss,
    one_at_a_time,
    tiny,
    use_flash_attention,
)
from helpers import SAMPLE, as_lists

import batchloom as bl

GPT2 = "openai-community/gpt2"


def unpadded(batches, key="input_ids"):
    return [
        row[mask == 1].tolist()
        for batch in batches
        for row, mask in zip(batch[key], batch["attention_mask"], strict=True)
    ]


def every_length():
    rng = random.Random(0)
    return ["".join(rng.choices("ab ", k=n - 1)) + "c" for n in range(1, 40)]


@pytest.mark.parametrize("limit", [None, 2, 8])
@pytest.mark.parametrize("order", [{"batch_size": 5}, {"max_tokens": 41}])
def test_each_example_ends_once_and_loses_nothing(write, limit, order):
    texts, extras = every_length(), ["offsets", "word_ids", "word_starts", "lengths"]
    path = write("\n".join(texts), "texts.txt")
    dataset = bl.Dataset(path, BYTES, max_length=limit)
    batches = list(bl.Loader(dataset, **order, objective="causal", extras=extras))
    rows = unpadded(batches)
    assert rows == unpadded(batches, "labels")
    assert max(map(len, rows)) <= (limit or 40)
    assert all(batch["input_ids"].size <= order.get("max_tokens", 200) for batch in batches)
    assert np.concatenate([batch["lengths"] for batch in batches]).tolist() == list(map(len, rows))
    found = [[] for _ in texts]
    index = np.concatenate([batch.index for batch in batches])
    for number, row in sorted(zip(index, rows, strict=True), key=lambda r: (r[0], END in r[1])):
        found[dataset.sources[number]] += row
    assert found == [[*text.encode(), END] for text in texts]

    stream = bl.Dataset(bl.read(path, stream=True), BYTES, max_length=limit)
    assert as_lists(bl.Loader(stream, **order, objective="causal", extras=extras)) == as_lists(
        batches
    )
    whole = dataset.collator(objective="causal")(list(dataset))
    assert sorted(unpadded([whole])) == sorted(rows)


def test_a_row_of_the_end_token_keeps_its_word_and_offsets():
    dataset = encode(["ab c"], max_length=4)
    batch = bl.Loader(dataset, 2, objective="causal", extras=["offsets", "word_ids"]).peek()
    assert batch["input_ids"].tolist() == [[*b"ab "], [*b"c", END, BYTES.pad_id]]
    assert batch["word_ids"].tolist() == [[0, 0, 1], [1, -1, -1]]
    assert (batch["offsets"][1, 0].tolist(), batch.index.tolist()) == ([3, 4], [0, 0])


@pytest.mark.parametrize("limit", [2, 8, 64])
def test_isolated_examples_end_once(limit):
    texts = every_length()
    dataset = encode(texts, max_length=limit, pack="isolated")
    ids = np.concatenate([row["input_ids"] for row in dataset]).tolist()
    assert sorted(ids) == sorted([*"".join(texts).encode(), *[END] * len(texts)])
    batch = bl.Loader(dataset, 999, objective="causal").peek()
    assert (batch["labels"] == END).sum() == len(texts)
    assert batch["input_ids"].shape[1] <= limit


def test_truncated_examples_end_too():
    dataset = encode(["ab", "abcdef"], max_length=4, overflow="truncate")
    assert unpadded(bl.Loader(dataset, 2, objective="causal")) == [[*b"ab", END], [*b"abc", END]]


def test_a_tokenizer_that_ends_each_window_teaches_it_in_the_last():
    tokenizer = bl.Tokenizer.load(SAMPLE / "tokenizer")
    batch = bl.Loader(encode(TEXTS, tokenizer, max_length=6), 999, objective="causal").peek()
    assert (batch["labels"] == tokenizer.eos_id).sum() == len(TEXTS) < len(batch.index)


@pytest.mark.parametrize("pack", [None, "joined", "isolated"])
def test_opting_out_of_the_end_token(tmp_path, pack):
    encode(["ab", "c"], max_length=9, pack=pack, end_token=False).save(tmp_path)
    batch = bl.Loader(bl.Dataset.load(tmp_path), 2, objective="causal").peek()
    assert END not in batch["input_ids"]
    words = bl.Tokenizer.from_vocab({"ab": 0})
    with pytest.raises(ValueError, match="end_token=False"):
        bl.Loader(encode(["ab"], words, max_length=9, pack=pack), 1, objective="causal")


def test_an_end_token_in_the_text(hub):
    tokenizer = bl.Tokenizer.load(hub(GPT2), pad_token="<|endoftext|>")
    texts = ["Rye.", "Yes.<|endoftext|>"]
    for parse_special, noted in (False, [("spelled_out", 2)]), (True, []):
        dataset = encode(texts, tokenizer, parse_special=parse_special)
        assert [(note.kind, note.line) for note in dataset.report().notes] == noted
        labels = bl.Loader(dataset, 2, objective="causal").peek()["labels"]
        assert (labels == 50256).sum(axis=1).tolist() == [1, 1]


def test_a_labelled_row_with_no_room_for_the_end_token_is_refused():
    corpus = bl.Corpus.from_texts(["a", "abcd"]).with_column("y", [0, 1])
    dataset = bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, y="y"), max_length=4)
    with pytest.raises(bl.DataError, match=r"row 2: .* no room for the end token"):
        bl.Loader(dataset, 2, objective="causal")


def test_pairs_have_token_types_only_where_the_model_takes_them(hub, bert, tmp_path):
    pairs = {"text": ["Name a grain."], "text_pair": [" Rye."]}
    gpt2 = bl.Tokenizer.load(hub(GPT2), pad_token="<|endoftext|>")
    for tokenizer, typed in (bert, True), (gpt2, False):
        bl.Dataset(pairs, tokenizer).save(tmp_path)
        for dataset in bl.Dataset(pairs, tokenizer), bl.Dataset.load(tmp_path):
            assert ("token_type_ids" in bl.Loader(dataset, 1).peek()) == typed


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_of_a_batch_is_that_of_its_examples(family):
    model = tiny(family, **FAMILIES[family])
    expected = pytest.approx(mean_loss(model, one_at_a_time()), rel=1e-5)
    for left in False, True:
        padded = bl.Loader(encode(), 5, objective="causal", tensors="pt", pad_left=left)
        assert mean_loss(model, padded) == expected
        assert mean_loss(model, isolated(pad_left=left)) == expected


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra"])
def test_an_encoders_loss_is_that_of_its_examples(sample, tmp_path, family):
    torch.manual_seed(0)
    sizes = SMALL | {"vocab_size": 150, "pad_token_id": int(family == "roberta")}
    sizes |= {"bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(family, **sizes, id2label=sample.labels.id2label)
    model = transformers.AutoModelForTokenClassification.from_config(config).eval()
    shutil.copytree(SAMPLE / "tokenizer", tmp_path, dirs_exist_ok=True)
    config.save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(
        '{"do_lower_case": true, "tokenizer_class": "BertTokenizer"}'
    )
    dataset = bl.Dataset(sample.corpus, bl.Tokenizer.load(tmp_path), sample.labels)
    alone = bl.Loader(dataset, 1, tensors="pt", extras=["position_ids"])
    expected = pytest.approx(mean_loss(model, alone), rel=1e-5)
    assert mean_loss(model, bl.Loader(dataset, 5, tensors="pt", pad_left=True)) == expected


def attend(q, k, v, softmax_scale=None, **_):
    q, k, v = (x.transpose(-3, -2) for x in (q, k, v))
    options = {"is_causal": True, "scale": softmax_scale, "enable_gqa": True}
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, **options).transpose(-3, -2)


def attend_in_sequences(q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, **options):
    sizes = cu_seqlens_q.diff().tolist()
    assert (cu_seqlens_k.dtype, max(sizes), max(sizes)) == (torch.int32, max_seqlen_q, max_seqlen_k)
    parts = zip(q.split(sizes), k.split(sizes), v.split(sizes), strict=True)
    return torch.cat([attend(*part, **options) for part in parts])


@pytest.mark.parametrize("left", [False, True])
def test_flash_attention_keeps_examples_apart(monkeypatch, left):
    """transformers chooses the kernel. Plain attention stands in for both, as they need a GPU."""
    model = tiny("llama", **GROUPED)
    expected = mean_loss(model, one_at_a_time())
    use_flash_attention(monkeypatch, model, attend, attend_in_sequences)
    assert mean_loss(model, isolated(pad_left=left)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("left", [False, True])
def test_sequences_are_bounded_and_numbered(left):
    dataset = encode(["abc", "d", "efgh"], max_length=6, pack="isolated")
    batch = bl.Loader(dataset, 2, extras=["seq_idx"], pad_left=left).peek()
    assert batch["cu_seq_lens_q"].tolist() == ([0, 1, 6, 10, 12] if left else [0, 5, 6, 10, 12])
    assert batch["seq_idx"].tolist() == [
        [0, *[1] * 5] if left else [*[0] * 5, 1],
        [0] * 4 + [1] * 2,
    ]
    assert (batch["seq_idx"].dtype, batch["cu_seq_lens_k"].dtype) == (np.int32, np.int32)
    assert batch["use_cache"] is False
    assert (type(batch["max_length_q"]), batch["max_length_k"]) == (int, 5)
    assert batch.to_arrow().column_names == ["input_ids", "position_ids", "seq_idx"]
    assert list(dataset[0]) == ["input_ids", "position_ids"]
    with pytest.raises(ValueError, match="isolated"):
        bl.Loader(encode(), 2, extras=["seq_idx"])


@pytest.mark.parametrize(
    ("family", "options", "needs"),
    [
        *((name, {}, "cannot be isolated") for name in ("bloom", "mpt", "mamba", "rwkv", "bart")),
        ("falcon", {"alibi": True}, "cannot be isolated"),
        *((name, {}, "seq_idx") for name in ("jamba", "qwen3_next", "falcon_h1", "qwen3_5")),
        *((name, {}, None) for name in (*FAMILIES, "gemma3", "mixtral")),
    ],
)
def test_models_that_would_mix_examples_are_refused(tmp_path, family, options, needs):
    shutil.copytree(SAMPLE / "tokenizer", folder := tmp_path / "model")
    bl.Tokenizer.load(folder).save(folder)
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "[PAD]"}))
    transformers.AutoConfig.for_model(family, **options).save_pretrained(folder)
    bl.Tokenizer.load(folder).save(tmp_path / "saved")
    for source in folder, tmp_path / "saved":
        if needs:
            with pytest.raises(ValueError, match=f"{family}.*{needs}"):
                isolated(bl.Tokenizer.load(source))
        if needs in (None, "seq_idx"):
            assert isolated(bl.Tokenizer.load(source), extras=[needs] if needs else []).peek()
