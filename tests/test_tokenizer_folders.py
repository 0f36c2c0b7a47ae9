"""`Tokenizer.load` agrees with `AutoTokenizer` or refuses, and both read what `save` writes."""

import functools
import io
import json
import pickle
import shutil

import pytest
import sentencepiece
from helpers import BERT, SAMPLE
from transformers import AutoTokenizer

import batchloom as bl

GPT2, ROBERTA, T5 = "openai-community/gpt2", "FacebookAI/roberta-base", "google-t5/t5-small"
XLMR, CHAT = "FacebookAI/xlm-roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = [
    *(BERT, GPT2, ROBERTA, T5, XLMR, CHAT),
    *("google-bert/bert-base-uncased", "distilbert/distilbert-base-uncased", "dslim/bert-base-NER"),
    *("google/flan-t5-small", "facebook/bart-large-mnli", "intfloat/e5-small-v2"),
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
# transformers departs from some files at a text's last space, and at several before a digit.
TEXTS = [
    *bl.read(SAMPLE / "train.conllu").column("text"),
    "Zoë's ``Café'' in 東京, 1984!",
    "Kowalczyk met KOWALCZYK<new>and a <fill> in<tool>Oslo",
    "The <extra_id_0> walks in <extra_id_99>park</s>",
    "[CLS]a [MASK] b[SEP] <s>c <mask> d<|endoftext|>e",
    "",
]


def assert_agree(ours, theirs):
    texts = [t for t in TEXTS if "flan" not in theirs.name_or_path or " <extra" not in t]
    assert [ours.encode(text) for text in texts] == [theirs(text).input_ids for text in texts]
    pair = theirs(*TEXTS[:2], return_token_type_ids=True)
    encoded = ours.encode_batch(TEXTS[:1], TEXTS[1:2])
    assert encoded.ids.tolist() == pair.input_ids
    if "token_type_ids" in theirs.model_input_names or theirs.add_eos_token:
        assert encoded.token_type_ids.tolist() == pair.token_type_ids
    assert len(ours) == len(theirs)
    for role in "pad", "mask", "eos":
        if (expected := getattr(theirs, f"{role}_token_id")) is not None:
            assert getattr(ours, f"{role}_id") == expected
    if theirs.pad_token is not None:
        padded = theirs(TEXTS[:3], padding=True)
        for key, array in ours.encode_padded(TEXTS[:3]).items():
            assert array.tolist() == padded[key]


def input_names(tokenizer):
    pairs = bl.Dataset({"text": ["a"], "text_pair": ["b"]}, tokenizer)
    return set(pairs[0])


def assert_saved_alike(ours, theirs, folder):
    ours.save(folder)
    again, read = bl.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    for copy in again, pickle.loads(pickle.dumps(again)):
        assert_agree(copy, theirs)
        assert (copy._info, input_names(copy)) == (ours._info, input_names(ours))
    assert_agree(ours, read)
    for role in "bos", "eos", "cls", "sep", "pad", "mask":
        found, expected = getattr(read, f"{role}_token"), getattr(theirs, f"{role}_token")
        # The plain class knows no role that the folder does not name.
        assert found == expected or (expected is None and theirs.pad_token is None), role
    assert set(read.model_input_names) == input_names(ours)
    assert (read.chat_template, read.padding_side) == (theirs.chat_template, theirs.padding_side)


@pytest.mark.parametrize("name", MODELS)
def test_real_models(hub, tmp_path, name):
    hub(name, "config.json")
    ours, theirs = bl.Tokenizer.load(name), AutoTokenizer.from_pretrained(name)
    assert_agree(ours, theirs)
    assert input_names(ours) == set(theirs.model_input_names)
    assert_saved_alike(ours, theirs, tmp_path)


@pytest.mark.parametrize("name", [BERT, CHAT])
def test_live_objects(hub, tmp_path, name):
    hub(name)
    theirs = AutoTokenizer.from_pretrained(name, padding_side="left")
    theirs.add_special_tokens({"pad_token": "<fill>", "extra_special_tokens": ["<tool>"]})
    assert_saved_alike(bl.Tokenizer.load(theirs), theirs, tmp_path)


@functools.cache
def trained(kind):
    options = {
        "llama": {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity"}
        | {"vocab_size": 400, "remove_extra_whitespaces": False},
        "deberta": {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]"}
        | {"bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        "albert": {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1}
        | {"control_symbols": ["[CLS]", "[SEP]", "[MASK]"]},
    }[kind]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS[:16]),
        model_writer=model,
        minloglevel=2,
        **{"vocab_size": 90} | options,
    )
    return model.getvalue()


FILES = {
    "bert": ("BertTokenizer", BERT, ["tokenizer.json"]),
    "bert list": ("BertTokenizer", BERT, ["vocab.txt"]),
    "gpt2": ("GPT2Tokenizer", GPT2, ["tokenizer.json"]),
    "gpt2 merges": ("GPT2Tokenizer", GPT2, ["vocab.json", "merges.txt"]),
    "qwen merges": ("Qwen2Tokenizer", GPT2, ["vocab.json", "merges.txt"]),
    "roberta": ("RobertaTokenizer", ROBERTA, ["tokenizer.json"]),
    "roberta merges": ("RobertaTokenizer", ROBERTA, ["vocab.json", "merges.txt"]),
    "plain": ("PreTrainedTokenizerFast", BERT, ["tokenizer.json"]),
    "t5 model": ("T5Tokenizer", T5, ["spiece.model"]),
    "xlmr model": ("XLMRobertaTokenizer", XLMR, ["sentencepiece.bpe.model"]),
    "llama": ("LlamaTokenizer", None, ["tokenizer.model"]),
    "deberta": ("DebertaV2Tokenizer", None, ["spm.model"]),
    "albert": ("AlbertTokenizer", None, ["spiece.model"]),
}


@pytest.fixture
def made_up(hub, tmp_path):
    """`made_up(kind, keys)` is a folder. A key with a suffix is a file of its own."""

    def make(kind, keys):
        folder, (name, model, files) = tmp_path / "made", FILES[kind]
        folder.mkdir()
        for file in files:
            content = hub(model, file).read_bytes() if model else trained(kind)
            (folder / file).write_bytes(content)
        configuration = {"tokenizer_class": name}
        configuration |= {"do_lower_case": False} if model == BERT else {}
        configuration |= {"add_bos_token": True} if kind == "llama" else {}
        for key, value in keys.items():
            if "." in key:
                (folder / key).write_text(value if isinstance(value, str) else json.dumps(value))
            else:
                configuration[key] = value
        (folder / "tokenizer_config.json").write_text(json.dumps(configuration))
        return folder

    return make


def listed(*tokens):
    return {"added_tokens_decoder": {str(300_000 + i): token for i, token in enumerate(tokens)}}


ANYWHERE = {
    "added_tokens.json": {"added_tokens.json": {"<new>": 300_001, "Kowalczyk": 300_000}},
    "added_tokens_decoder": listed({"content": "Kowalczyk"}, {"content": "<new>", "special": True}),
    "additional_special_tokens": {"additional_special_tokens": ["<tool>", "<new>"]},
    "pad_token": {"pad_token": "<fill>", "padding_side": "left"},
}
CASES = {
    **{f"{kind}, alone": (kind, {}) for kind in FILES},
    **{
        f"{kind}, {name}": (kind, keys)
        for kind in ("bert", "bert list", "gpt2", "llama", "deberta")
        for name, keys in ANYWHERE.items()
    },
    **{
        f"{kind}, {keys}": (kind, keys)
        for kind, keys in [
            ("bert", {"do_lower_case": True}),
            ("bert", {"strip_accents": True, "tokenize_chinese_chars": False}),
            ("bert", {"split_special_tokens": True}),
            ("bert", {"model_input_names": ["input_ids", "attention_mask"]}),
            ("bert", {"extra_special_tokens": {"tool_token": "<tool>", "a_token": "<new>"}}),
            ("bert", {"special_tokens_map.json": {"bos_token": {"content": "<new>"}}}),
            ("bert", {"chat_template": "{{ a }}", "chat_template.jinja": "{{ b }}"}),
            ("bert", {"chat_template": [{"name": n, "template": n} for n in ("default", "t")]}),
            ("bert list", {"do_lower_case": True, "strip_accents": False}),
            ("plain", {"do_lower_case": True}),
            ("gpt2", {"add_prefix_space": True}),
            ("gpt2", {"add_bos_token": True, "add_eos_token": True}),
            ("gpt2 merges", {"add_prefix_space": True, "add_bos_token": True}),
            ("roberta", {"add_prefix_space": True, "do_lower_case": True}),
            ("gpt2", listed({"content": "<new>", "lstrip": True, "special": True})),
            ("t5 model", {"extra_ids": 3}),
            ("t5 model", ANYWHERE["added_tokens.json"]),
            ("llama", {"add_bos_token": False}),
            ("llama", {"add_eos_token": True}),
            ("llama", {"add_bos_token": False, "add_eos_token": True}),
            ("llama", {"add_prefix_space": False}),
            ("llama", {"legacy": True}),
            ("deberta", {"do_lower_case": True}),
            ("albert", {"do_lower_case": False, "keep_accents": True}),
        ]
    },
}


@pytest.mark.parametrize("case", CASES)
def test_made_up_folders(made_up, tmp_path, case):
    folder = made_up(*CASES[case])
    ours, theirs = bl.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    assert_agree(ours, theirs)
    assert_saved_alike(ours, theirs, tmp_path / "saved")


@pytest.mark.parametrize(
    ("kind", "keys", "name"),
    [
        ("bert list", {"tokenizer_class": "BertJapaneseTokenizer"}, "BertJapaneseTokenizer"),
        ("bert list", {"tokenizer_class": "EsmTokenizer"}, "EsmTokenizer"),
        ("gpt2 merges", {"tokenizer_class": "CLIPTokenizer"}, "CLIPTokenizer"),
        ("deberta", {"split_by_punct": True}, "split_by_punct"),
        ("llama", {"tokenizer_class": "PegasusTokenizer"}, "pegasus"),
        ("bert", {"do_lower_case": "yes"}, "do_lower_case"),
    ],
)
def test_what_would_differ_is_refused_by_name(made_up, kind, keys, name):
    with pytest.raises(ValueError, match=name):
        bl.Tokenizer.load(made_up(kind, keys))


def test_a_live_llama_with_both_tokens(made_up):
    theirs = AutoTokenizer.from_pretrained(made_up("llama", {"add_eos_token": True}))
    assert_agree(bl.Tokenizer.load(theirs), theirs)


def test_the_live_object_gives_the_ids_of_a_pipeline_that_transformers_rebuilds(hub):
    hub(name := "google/flan-t5-small")
    theirs = AutoTokenizer.from_pretrained(name)
    assert bl.Tokenizer.load(theirs).encode("a ") == theirs.encode("a ")
    assert bl.Tokenizer.load(name).encode("a ") != theirs.encode("a ")


def test_a_checkpoint_that_transformers_saved_again_is_followed(hub, tmp_path):
    bl.Tokenizer.load(hub(GPT2)).save(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    theirs.add_special_tokens({"eos_token": "<new>", "pad_token": "<fill>"})
    theirs.save_pretrained(tmp_path)
    assert_agree(bl.Tokenizer.load(tmp_path), theirs)
    assert bl.Tokenizer.load(tmp_path, pad_token="!").pad_id == 0


def test_a_subfolder_and_a_token(tmp_path, monkeypatch):
    import huggingface_hub

    shutil.copytree(SAMPLE / "tokenizer", tmp_path / "text")
    expected, asked = bl.Tokenizer.load(SAMPLE / "tokenizer").encode(TEXTS[0]), []
    assert bl.Tokenizer.load(tmp_path, subfolder="text").encode(TEXTS[0]) == expected

    def download(name, **options):
        asked.append(options)
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    found = bl.Tokenizer.load("some/model", subfolder="text", token="secret")
    assert found.encode(TEXTS[0]) == expected
    assert {options["token"] for options in asked} == {"secret"}
    assert all(name.startswith("text/") for options in asked for name in options["allow_patterns"])
