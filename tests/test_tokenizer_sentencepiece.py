"""SentencePiece models give what `sentencepiece` gives."""

import io
import random

import pytest
import sentencepiece
import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizer_support import THOROUGH, assert_rows, code_points, corpus_lines, mixes

import batchloom as bl

MODELS = {
    "t5": ("google-t5/t5-small", "spiece.model"),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
}


def assert_same(ours, theirs, texts, step=50_000):
    for at in range(0, len(texts), step):
        some = texts[at : at + step]
        ids = theirs.encode(some)
        offsets = [row["offsets"] for row in theirs.encode(some, return_type="offset_mapping")]
        for _ in range(2):
            assert_rows(ours.encode_batch(some), "ids", ids, some)
            detailed = ours.encode_batch(some, offsets=True)
            assert_rows(detailed, "ids", ids, some)
            assert_rows(detailed, "offsets", offsets, some)
    for ids in theirs.encode(texts[:200]):
        for row in [ids, [1, *ids[::2], 2]]:
            assert ours.decode(row) == theirs.decode(row)


@pytest.fixture(scope="module", params=MODELS)
def both(request, hub):
    path = hub(*MODELS[request.param])
    return bl.Tokenizer.load(path), sentencepiece.SentencePieceProcessor(model_file=str(path))


def test_real_text(both, data):
    assert_same(*both, corpus_lines(data))


def test_code_points(both):
    assert_same(*both, code_points())


def test_mixes(both):
    assert_same(*both, mixes(100_000 if THOROUGH else 4000))


def test_rounding_along_a_long_text(both, data):
    """The running score settles near ties, and is reset several times in these."""
    rng = random.Random(0)
    book = (data / "text" / "moby-dick.txt").read_text(encoding="utf-8")
    numbers = " ".join(rng.choice("0189") * rng.randrange(1, 9) for _ in range(20_000))
    assert_same(*both, [book if THOROUGH else book[:300_000], numbers, " ".join(mixes(5000))])


def train(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(mixes(1500, seed=99)),
        model_writer=model,
        vocab_size=700,
        hard_vocab_limit=False,
        character_coverage=0.98,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    return model.getvalue()


@pytest.mark.parametrize("kind", ["unigram", "bpe", "word", "char"])
@pytest.mark.parametrize("seed", range(100 if THOROUGH else 8))
def test_trained_models(tmp_path, kind, seed):
    rng = random.Random(f"{kind}{seed}")
    flags = {
        "byte_fallback": 0.4,
        "add_dummy_prefix": 0.7,
        "remove_extra_whitespaces": 0.6,
        "treat_whitespace_as_suffix": 0.2,
        "allow_whitespace_only_pieces": 0.3,
        "split_by_whitespace": 0.8,
    }
    symbols = rng.sample(["<mask>", "Ａ", "...", "\n", "a a", "▁the", "lo"], rng.randrange(3))
    model = ModelProto.FromString(
        train(
            model_type=kind,
            normalization_rule_name=rng.choice(["nmt_nfkc", "nmt_nfkc_cf", "nfkc", "identity"]),
            user_defined_symbols=symbols,
            control_symbols=["[SEP]"],
            **{flag: rng.random() < chance for flag, chance in flags.items()},
        )
    )
    model.normalizer_spec.escape_whitespaces = rng.random() < 0.8
    for piece in model.pieces if rng.random() < 0.3 else []:
        if piece.type == piece.NORMAL and rng.random() < 0.1:
            piece.type = piece.UNUSED
    path = tmp_path / "trained.model"
    path.write_bytes(model.SerializeToString())
    texts = mixes(800, seed, extra=["a a"])
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(path))
    assert_same(bl.Tokenizer.load(path), theirs, [*texts, " ".join(texts) * 4])


def test_denormalizer(tmp_path):
    bl.CharsMap.from_rules({"the": "THE"}).save(tmp_path / "rules.tsv")
    model = train(denormalization_rule_tsv=str(tmp_path / "rules.tsv"))
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model)
    ours = bl.Tokenizer.load(theirs)
    assert ours.decode(ours.encode("the Oslo")) == "THE Oslo"
    assert_same(ours, theirs, mixes(200))


@pytest.mark.parametrize("framing", MODELS)
def test_framing_gives_the_ids_of_the_tokenizer_json(hub, framing):
    name, filename = MODELS[framing]
    ours = bl.Tokenizer.load(hub(name, filename), framing=framing)
    theirs = tokenizers.Tokenizer.from_file(str(hub(name)))
    texts = "Hello, Oslo \U0010ffff!", "And again"
    assert ours.encode(texts[0]) == theirs.encode(texts[0]).ids
    assert ours.encode(*texts) == theirs.encode(*texts).ids
    assert ours.pad_id == theirs.token_to_id("<pad>")
    assert ours.mask_id == theirs.token_to_id("<mask>")


def test_fairseq_offset_alone(hub):
    path = hub(*MODELS["xlm-roberta"])
    plain = bl.Tokenizer.load(path).encode("Oslo \U0010ffff")
    shifted = bl.Tokenizer.load(path, fairseq=True).encode("Oslo \U0010ffff")
    assert plain[-1] == 0
    assert shifted == [i + 1 for i in plain[:-1]] + [3]


def test_albert_framing(tmp_path):
    model = train(control_symbols=["[CLS]", "[SEP]", "[MASK]"], pad_id=0, unk_id=1, bos_id=-1)
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model)
    first, separator, mask = theirs.piece_to_id(["[CLS]", "[SEP]", "[MASK]"])
    (tmp_path / "spiece.model").write_bytes(model)
    (tmp_path / "config.json").write_text('{"model_type": "albert"}')
    a, b = theirs.encode(["the [SEP]", "Oslo"])
    assert bl.Tokenizer.load(tmp_path / "spiece.model").encode("the [SEP]") == a
    for ours in [bl.Tokenizer.load(theirs, framing="albert"), bl.Tokenizer.load(tmp_path)]:
        encoded = ours.encode_batch(["the [SEP]"], ["Oslo"])
        assert encoded.ids.tolist() == [first, *a, separator, *b, separator]
        assert encoded.token_type_ids.tolist() == [0] * (len(a) + 2) + [1] * (len(b) + 1)
        assert (ours.pad_id, ours.mask_id) == (0, mask)
    with pytest.raises(ValueError, match="needs the piece"):
        bl.Tokenizer.load(theirs, framing="llama")
    with pytest.raises(ValueError, match="not known"):
        bl.Tokenizer.load(theirs, framing="elmo")


def test_word_ids_count_words_between_spaces(both):
    encoded = both[0].encode_batch(["  Kowalczyk,  we met"] * 2, word_ids=True)
    counts = [len(both[1].encode(word)) for word in ["Kowalczyk,", "we", "met"]]
    assert encoded.word_ids.tolist() == [i for i, k in enumerate(counts) for _ in range(k)] * 2
