"""Small tokenizers, trained here from every component, give what `tokenizers` gives."""

import json
import random

import pytest
from tokenizer_support import THOROUGH, assert_same_as_tokenizers, code_points, mixes
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    processors,
    trainers,
)
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

import batchloom as bl

WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
PATTERNS = {
    "llama3": WORDS + r"\p{N}{1,3}" + REST,
    "qwen": WORDS + r"\p{N}" + REST,
    "gpt4": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+",
    "gpt4o": rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|\p{{N}}{{1,3}}" + REST,
    "possessive": r"\p{L}++|\p{N}{1,3}+|\s++$|[^\s\w]?+\S",
    "classes": r"\w+|[\p{Han}\d]|\P{L}",
    "boundaries": r"\b\W|^.|[\w\x{301}]\B",
}
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
BYTES = [f"<0x{b:02X}>" for b in range(256)]
SPECIALS = ["<unk>", "<s>", "</s>", "<pad>"]
TRAINING = mixes(1500, seed=99)


def trained(model, normalizer=None, splitter=None, *, learn_words=False, **options):
    """A tokenizer whose vocabulary is learned from mixes, through its own stages or by words."""
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = p.Metaspace(prepend_scheme="never") if learn_words else splitter
    kind = type(model).__name__.replace("BPE", "Bpe")
    if kind == "Unigram":
        options["unk_token"] = "<unk>"
    elif kind != "WordLevel":
        options.setdefault("limit_alphabet", 256 if "initial_alphabet" in options else 150)
    trainer = getattr(trainers, f"{kind}Trainer")(
        vocab_size=700, special_tokens=SPECIALS, show_progress=False, **options
    )
    tokenizer.train_from_iterator(TRAINING[:400] if kind == "Unigram" else TRAINING, trainer)
    tokenizer.pre_tokenizer = splitter
    return tokenizer


def byte_level(splitter, normalizer=None, **options):
    alphabet = p.ByteLevel.alphabet()
    tokenizer = trained(models.BPE(**options), normalizer, splitter, initial_alphabet=alphabet)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def edited(tokenizer, edit):
    state = json.loads(tokenizer.to_str())
    edit(state)
    return Tokenizer.from_str(json.dumps(state))


def with_byte_pieces(tokenizer):
    def edit(state):
        model = state["model"]
        model["byte_fallback"] = True
        if model["type"] == "BPE":
            model["vocab"] |= {piece: i for i, piece in enumerate(BYTES, len(model["vocab"]))}
        else:
            model["vocab"] += [[piece, 0.0] for piece in BYTES]

    return edited(tokenizer, edit)


@pytest.fixture
def check(tmp_path):
    def compare(theirs, texts):
        path = str(tmp_path / "tokenizer.json")
        theirs.save(path)
        ours, theirs = bl.Tokenizer.load(path), Tokenizer.from_file(path)
        assert_same_as_tokenizers(ours, theirs, texts)
        for encoding in theirs.encode_batch(texts[:150]):
            kept = theirs.decode(encoding.ids, skip_special_tokens=False)
            assert ours.decode(encoding.ids, skip_special_tokens=False) == kept
            assert ours.decode(encoding.ids) == theirs.decode(encoding.ids)

    return compare


def hard_texts():
    return mixes(50_000 if THOROUGH else 3000) + code_points()[:: 1 if THOROUGH else 3]


@pytest.mark.parametrize("name", PATTERNS)
def test_split_patterns(check, name):
    split = p.Split(Regex(PATTERNS[name]), "isolated")
    tokenizer = byte_level(
        p.Sequence([split, p.ByteLevel(add_prefix_space=False, use_regex=False)]),
        n.NFC() if name == "qwen" else None,
        ignore_merges=name == "llama3",
    )
    frame = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), frame])
    check(tokenizer, hard_texts())


@pytest.mark.parametrize("layout", ["normalizer", "metaspace"])
@pytest.mark.parametrize("learn_words", [True, False])
def test_llama2_layout(check, layout, learn_words):
    stages = n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]), None
    if layout == "metaspace":
        stages = None, p.Metaspace(prepend_scheme="first", split=False)
    model = models.BPE(unk_token="<unk>", fuse_unk=True)
    tokenizer = with_byte_pieces(trained(model, *stages, learn_words=learn_words))
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),
        ]
    )
    check(tokenizer, hard_texts())


def test_word_suffixes_as_in_clip(check):
    tokenizer = trained(
        models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
        n.Sequence([n.NFC(), n.Replace(Regex(r"\s+"), " "), n.Lowercase()]),
        p.Sequence(
            [
                p.Split(Regex(r"'s|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"), "removed", invert=True),
                p.ByteLevel(add_prefix_space=False),
            ]
        ),
        end_of_word_suffix="</w>",
    )
    tokenizer.decoder = decoders.BPEDecoder("</w>")
    check(tokenizer, mixes(2000))


@pytest.mark.parametrize(
    "stage",
    [
        n.Sequence([n.NFKD(), n.StripAccents(), n.Lowercase()]),
        n.Sequence([n.Nmt(), n.NFKC()]),
        p.Whitespace(),
        p.Sequence([p.Digits(), p.Punctuation()]),
    ],
    ids=["folding", "nmt", "whitespace", "digits"],
)
def test_character_classes(check, stage):
    spell = p.ByteLevel(add_prefix_space=False, use_regex=False)
    if isinstance(stage, n.Normalizer):
        check(byte_level(spell, stage), code_points())
    else:
        check(byte_level(p.Sequence([stage, spell])), code_points())


def random_normalizer(rng):
    flags = [rng.random() < 0.6 for _ in range(4)]
    rules = bl.CharsMap.from_rules({"ﬁ": "fi", "\xa0": " ", "\n": " ", "e\u0301": "é", "™": "T M"})
    return rng.choice(
        [
            n.BertNormalizer(*flags),
            rng.choice([n.NFC, n.NFD, n.NFKC, n.NFKD])(),
            n.Lowercase(),
            n.StripAccents(),
            n.Nmt(),
            n.Strip(*flags[:2]),
            n.Prepend(rng.choice("▁ x")),
            n.Precompiled(rules.to_bytes()),
            n.Replace(*rng.choice([("``", '"'), (" ", "▁"), ("e ", "x"), ("a", ""), ("1", " ")])),
            n.Replace(Regex(rng.choice([" {2,}", " +", r"\s+", r"\d+"])), rng.choice("  ▁")),
        ]
    )


def random_splitter(rng):
    scheme = rng.choice(["always", "first", "never"])
    pattern = rng.choice([" ", "a", Regex(r"\s+"), Regex(r"\d*"), Regex(PATTERNS["qwen"])])
    return rng.choice(
        [
            p.BertPreTokenizer(),
            p.Whitespace(),
            p.WhitespaceSplit(),
            p.Digits(rng.random() < 0.5),
            p.Punctuation(rng.choice(BEHAVIORS)),
            p.CharDelimiterSplit(rng.choice(" -")),
            p.Metaspace(prepend_scheme=scheme, split=rng.random() < 0.7),
            p.Metaspace(prepend_scheme=scheme, split=rng.random() < 0.7),
            p.Split(pattern, rng.choice(BEHAVIORS), invert=rng.random() < 0.3),
        ]
    )


def random_tokenizer(rng):
    normalizer = n.Sequence([random_normalizer(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))])
    splitters = [random_splitter(rng) for _ in range(rng.choice([0, 1, 1, 1, 2]))]
    kind = rng.choice(["bytes", "bytes", "bpe", "bpe", "unigram", "wordpiece", "wordlevel"])
    if kind == "bytes":
        last = p.ByteLevel(add_prefix_space=rng.random() < 0.5, use_regex=rng.random() < 0.8)
        tokenizer = byte_level(p.Sequence([*splitters[1:], last]), normalizer)
        tokenizer.post_processor = processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 1), add_prefix_space=rng.random() < 0.5
        )
    else:
        model = {
            "bpe": models.BPE(unk_token="<unk>", fuse_unk=rng.random() < 0.5),
            "unigram": models.Unigram(),
            "wordpiece": models.WordPiece(unk_token="<unk>", max_input_chars_per_word=12),
            "wordlevel": models.WordLevel(unk_token="<unk>"),
        }[kind]
        stages = normalizer, p.Sequence(splitters)
        tokenizer = trained(model, *stages, learn_words=rng.random() < 0.3)
        if kind in ("bpe", "unigram") and rng.random() < 0.4:
            tokenizer = with_byte_pieces(tokenizer)
    for content in rng.sample(["Oslo", "<mask>", "walk", "the I", "文字", "42"], rng.randrange(3)):
        options = ["single_word", "lstrip", "rstrip", "normalized", "special"]
        tokenizer.add_tokens([AddedToken(content, **{o: rng.random() < 0.4 for o in options})])
    return tokenizer


@pytest.mark.parametrize("seed", range(1500 if THOROUGH else 60))
def test_random_pipelines(check, seed):
    texts = mixes(700, seed, extra=["Oslo", "<mask>", "the I"])
    check(random_tokenizer(random.Random(seed)), [*texts, " ".join(texts) * 4])


@pytest.mark.parametrize("kind", ["BPE", "Unigram", "WordPiece", "WordLevel"])
def test_older_files_without_a_type(tmp_path, kind):
    model = models.Unigram() if kind == "Unigram" else getattr(models, kind)(unk_token="<unk>")
    state = json.loads(trained(model, None, p.Whitespace()).to_str())
    del state["model"]["type"]
    if kind == "BPE":
        state["model"]["merges"] = [" ".join(pair) for pair in state["model"]["merges"]]
    path = tmp_path / "old.json"
    path.write_text(json.dumps(state))
    assert_same_as_tokenizers(bl.Tokenizer.load(path), Tokenizer.from_file(str(path)), mixes(500))


def test_last_token_type_as_in_xlnet():
    theirs = trained(models.WordLevel(unk_token="<unk>"), None, p.Whitespace())
    theirs.post_processor = processors.TemplateProcessing(
        "$A </s> <s>:2", "$A </s> $B:1 </s>:1 <s>:2", [("<s>", 1), ("</s>", 2)]
    )
    encoded = bl.Tokenizer.load(theirs).encode_batch(["the a"], ["I"])
    assert encoded.token_type_ids.tolist() == theirs.encode("the a", "I").type_ids


@pytest.mark.parametrize(
    ("part", "component", "name"),
    [
        ("normalizer", {"type": "Sequence", "normalizers": [{"type": "Rot13"}]}, "Rot13"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, "UnicodeScripts"),
        ("pre_tokenizer", {"type": "Split", "pattern": {"Regex": r"\p{Runic}"}}, "Runic"),
        ("post_processor", {"type": "Sandwich"}, "Sandwich"),
        ("decoder", {"type": "CTC"}, "CTC"),
        ("model", {"type": "Markov", "vocab": {}}, "Markov"),
        ("model", {"type": "BPE", "vocab": {}, "merges": [], "dropout": 0.1}, "dropout"),
    ],
)
def test_unsupported_components_are_refused_by_name(tmp_path, part, component, name):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": {"vocab": {"a": 0}}, part: component}))
    with pytest.raises(bl.DataError, match=f"{name}.* is not supported") as caught:
        bl.Tokenizer.load(path)
    assert caught.value.path == str(path)
