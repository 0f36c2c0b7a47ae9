"""CharsMap, against SentencePiece, `tokenizers` and SentencePiece's published rule files."""

import base64
import contextlib
import gzip
import json
import multiprocessing
import pickle
import random

import pytest
import tokenizers
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec

import batchloom as bl

NO_WHITESPACE_HANDLING = dict.fromkeys(
    ["add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces"], False
)


def reference(**source):
    return SentencePieceNormalizer(**source, **NO_WHITESPACE_HANDLING)


def reference_for(charsmap):
    return reference(normalizer_spec=NormalizerSpec(precompiled_charsmap=charsmap.to_bytes()))


def blob_of(normalizer):
    return NormalizerSpec.FromString(normalizer.serialized_normalizer_spec()).precompiled_charsmap


def mixes(pieces, count=2000):
    """Seeded texts made of sources, their parts, and what no rule may swallow."""
    rng = random.Random(0)
    pieces = [*pieces, *"\0 a😀" * (1 + len(pieces) // 20)]
    return [
        "".join(piece[: rng.randint(1, 4)] for piece in rng.choices(pieces, k=8))
        for _ in range(count)
    ]


@pytest.mark.parametrize("name", ["nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf"])
def test_named_maps_are_sentencepieces(name):
    theirs, ours = reference(rule_name=name), bl.CharsMap.named(name)
    rules = ours.rules()
    assert rules == dict(theirs.Decompile())
    texts = mixes(rules)
    expected = theirs.Normalize(texts)
    assert ours.normalize(texts) == expected
    assert [ours.normalize(text) for text in texts] == expected
    assert bl.CharsMap.from_bytes(blob_of(theirs)).normalize(texts) == expected
    assert reference_for(ours).Normalize(texts) == expected


def test_every_code_point_and_real_text(data):
    theirs, ours = reference(rule_name="nmt_nfkc"), bl.CharsMap.named("nmt_nfkc")
    chars = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    texts = [" ".join(chars), "a".join(chars)]
    texts += [path.read_text("utf-8") for path in data.glob("text/*")]
    assert all(ours.normalize(text) == theirs.Normalize(text) for text in texts)


def test_identity(tmp_path):
    identity = bl.CharsMap.named("identity")
    identity.save(tmp_path / "rules.tsv")
    for same in identity, bl.CharsMap.from_bytes(b""), bl.CharsMap.load(tmp_path / "rules.tsv"):
        assert (same.rules(), same.to_bytes(), same.normalize(" ﬁ\0 ")) == ({}, b"", " ﬁ\0 ")


@pytest.mark.parametrize("name", ["nfc", "nfd", "nfkd_cf", "ids_norm", "ids_denorm"])
def test_published_rule_files(data, tmp_path, name):
    source, plain = data / "charsmap" / f"{name}.tsv.gz", tmp_path / "theirs.tsv"
    plain.write_bytes(gzip.decompress(source.read_bytes()))
    theirs, ours = reference(rule_tsv=str(plain)), bl.CharsMap.load(source)
    rules = dict(theirs.Decompile())
    assert ours.rules() == bl.CharsMap.from_bytes(blob_of(theirs)).rules() == rules
    texts = mixes(rules)
    assert ours.normalize(texts) == reference_for(ours).Normalize(texts) == theirs.Normalize(texts)

    ours.save(tmp_path / "ours.tsv")
    assert dict(reference(rule_tsv=str(tmp_path / "ours.tsv")).Decompile()) == rules
    if name.startswith("nf"):  # these were written by SentencePiece itself
        assert (tmp_path / "ours.tsv").read_bytes() == plain.read_bytes()


def test_a_models_blob_recompiled_works_in_tokenizers(hub):
    normalizer = json.loads(hub("FacebookAI/xlm-roberta-base").read_bytes())["normalizer"]
    blob = base64.b64decode(normalizer["precompiled_charsmap"])
    rules = bl.CharsMap.from_bytes(blob).rules()
    assert len(rules) > 224_000
    theirs = tokenizers.normalizers.Precompiled(blob)
    ours = tokenizers.normalizers.Precompiled(bl.CharsMap.from_rules(rules).to_bytes())
    assert all(ours.normalize_str(text) == theirs.normalize_str(text) for text in mixes(rules))


def test_folding_is_unicodes_simple_folding(data):
    lines = (data / "unicode/17.0.0/CaseFolding.txt").read_text("utf-8").split("\n")
    rows = [line.split("; ") for line in lines if "; C; " in line or "; S; " in line]
    expected = {chr(int(row[0], 16)): chr(int(row[2], 16)) for row in rows}
    assert bl.CharsMap.named("identity").fold_case().rules() == expected


def test_editing_makes_a_new_map():
    rules = {"a": "X", "b": "", "ab": "X", "ba": "y"}
    original = bl.CharsMap.from_rules(rules)
    assert original.prune().rules() == {"a": "X", "b": "", "ba": "y"}
    assert original.fold_case().normalize("aBß") == "xbß"
    assert original.rules() == rules


def test_the_limit_on_shared_prefixes():
    chain = {"a" * n: str(n) for n in range(1, 32)}
    assert reference_for(bl.CharsMap.from_rules(chain)).Normalize("a" * 33) == "312"
    with pytest.raises(bl.DataError, match="over 31 sources are prefixes"):
        bl.CharsMap.from_rules({**chain, "a" * 32: "32"})


@pytest.mark.parametrize("rules", [{"": "a"}, {"a\0": "b"}, {"a": "\0"}, {"\ud800": "a"}])
def test_rules_that_the_format_cannot_hold(rules):
    with pytest.raises(bl.DataError):
        bl.CharsMap.from_rules(rules)


def test_damaged_blobs_are_refused_or_harmless():
    blob = bl.CharsMap.from_rules({"a": "X", "ab": "YZ", "é": "", "ｶﾞ": "ガ"}).to_bytes()
    for size in range(1, len(blob)):
        with pytest.raises(bl.DataError, match="damaged"):
            bl.CharsMap.from_bytes(blob[:size])
    rng = random.Random(0)
    for _ in range(2000):
        damaged = bytearray(blob)
        for at in rng.sample(range(len(blob)), 8):
            damaged[at] = rng.randrange(256)
        with contextlib.suppress(bl.DataError):
            charsmap = bl.CharsMap.from_bytes(damaged)
            rules = charsmap.rules()
            assert charsmap.normalize(list(rules)) == list(rules.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rule_files_as_people_save_them(tmp_path, encoding, end):
    path = tmp_path / "rules.tsv"
    path.write_bytes(end.join(["df\t73 73", "", "# soft hyphen", "U+00AD", ""]).encode(encoding))
    assert bl.CharsMap.load(path).rules() == {"ß": "ss", "\xad": ""}


def test_bad_files(tmp_path):
    path = tmp_path / "rules.tsv"
    with pytest.raises(FileNotFoundError):
        bl.CharsMap.load(path)
    path.write_text("41\t61\nß\tss\n", "utf-8")
    with pytest.raises(bl.DataError, match="hexadecimal") as caught:
        bl.CharsMap.load(path)
    assert (caught.value.path, caught.value.line) == (str(path), 2)
    with pytest.raises(ValueError, match="use nfkc, nmt_nfkc"):
        bl.CharsMap.named("nfc")


def test_pickling():
    charsmap = pickle.loads(pickle.dumps(bl.CharsMap.from_rules({"ß": "ss"})))
    assert charsmap.normalize("Fuß") == "Fuss"


def test_fork():
    charsmap = bl.CharsMap.from_rules({"ß": "ss"})
    assert bl.normalize("ﬁ", "NFKC") == "fi"
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(
        target=lambda: results.put(charsmap.normalize(bl.normalize("ﬁß", "NFKC")))
    )
    child.start()
    assert results.get(timeout=60) == "fiss"
    child.join()


def test_a_rule_file_with_its_comments_first_is_refused(write):
    with pytest.raises(bl.DataError, match="every line is a comment"):
        bl.CharsMap.load(write("# ß => ss\tDF\t73 73\n", "rules.tsv"))
