"""Texts and comparisons that the tokenizer tests share."""

import functools
import itertools
import os
import random

import numpy as np

THOROUGH = bool(os.environ.get("BATCHLOOM_THOROUGH"))
"""Whether to use all of the corpora and every code point, instead of a sample."""

ATOMS = [
    *["the", "The", "Oslo", "walked", "don't", "I'LL", "we've", "x'ſ", "a", "I", "unbelievably"],
    *[
        "1",
        "42",
        "11111",
        "1000000",
        "3.14",
        "٣٤",
        "½",
        "Ⅷ",
        "²",
        "...",
        "!!!!",
        "====",
        "so....",
        "no!!!!!",
        "aaaaaa",
    ],
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
    *[" "] * 24,
    *["  ", "   ", "\t", "\n", "\n\n", "\r\n", "\r", " \n", "\x0b", "\x0c", "\x1c", "\x85"],
    *"\xa0\u1680\u2003\u2028\u202f\u3000▁Ġ\u200b\u200c\u200d\ufeff\ufffd\xad\x00\x01\x7f\u0600",
    *"\u0301\u0302\u0323\u0338\u0345\u093c\u094d\u0e33\u3099\uff9e\ufe0f\u20e3\u0897",
    *[
        "é",
        "e\u0301",
        "İ",
        "ß",
        "Σ",
        "ΟΔΟΣ",
        "ǅ",
        "ﬁ",
        "Ａ",
        "ｶ",
        "ª",
        "™",
        "¨",
        "㍿",
        "ﷺ",
        "`",
        "≠",
    ],
    *["привет", "Москва", "مرحبا", "שלום", "नमस्ते", "क्ष", "สวัสดี", "한국어", "\u1100\u1161", "ᆨ"],
    *["中", "一", "文字", "日本語", "䷀", "の", "カタカナ", "。", "，", "“", "—", "\uf900", "𠀀"],
    *["😀", "👩\u200d👩\u200d👧", "👍🏽", "🇳🇴", "🇳", "𝐀", "\U000e0041", "\U0010ffff", "\ue000"],
    *["[SEP]", "[MASK]", "[UNK]", "[PAD]", "[CLS", "<s>", "</s>", "<mask>", "<unk>", "<pad>", "##"],
    *["<|endoftext|>", "<|im_end|>", "<extra_id_0>", "<extra_id_12>", "<0x41>", "``", "''"],
]


def mixes(count, seed=0, extra=()):
    """Seeded mixes of scripts, marks, emoji, controls, white space and special tokens."""
    rng = random.Random(seed)
    atoms = ATOMS + list(extra) * 4
    return ["".join(rng.choices(atoms, k=rng.randrange(14))) for _ in range(count)]


def code_points():
    """Code points alone and inside a word: all of them, or a sample that favours the low ones."""
    codes = range(0x110000)
    if not THOROUGH:
        codes = [*codes[:0x400], *codes[0x400:0x3400:3], *codes[0x3400:0x20000:61], *codes[::997]]
    chars = [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
    return chars + [f"a{char}b" for char in chars]


@functools.cache
def corpus_lines(data):
    """The lines of the real corpora, or some from each file."""
    lines = []
    for path in sorted(p for folder in ["text", "ner", "ud"] for p in (data / folder).iterdir()):
        text = path.read_bytes().decode()
        if THOROUGH:
            lines += text.split("\n")
        elif path.suffix == ".conllu":
            lines += [line[9:] for line in text[:100_000].split("\n") if line.startswith("# text")]
        else:
            lines += text[:8000].split("\n")
    return lines


def rows_of(encoded, column):
    values = getattr(encoded, column).tolist()
    return [values[start:end] for start, end in itertools.pairwise(encoded.bounds.tolist())]


def assert_rows(encoded, column, expected, texts):
    """Compare one column with a row per text, and show the shortest text that differs."""
    flat = itertools.chain.from_iterable(expected)
    flat = np.fromiter(itertools.chain.from_iterable(flat) if column == "offsets" else flat, int)
    if np.diff(encoded.bounds).tolist() == list(map(len, expected)) and np.array_equal(
        getattr(encoded, column).ravel(), flat
    ):
        return
    wrong = [
        (text, ours, theirs)
        for text, ours, theirs in zip(texts, rows_of(encoded, column), expected, strict=True)
        if not np.array_equal(ours, theirs)
    ]
    text, ours, theirs = min(wrong, key=lambda row: len(row[0]))
    raise AssertionError(
        f"{column} differ in {len(wrong)} rows, as in {text[:200]!a}:\n{ours[:60]}\n{theirs[:60]}"
    )


def word_ids(encoding):
    return [-1 if word is None else word for word in encoding.word_ids]


def assert_same_as_tokenizers(ours, theirs, texts, step=50_000):
    """Ids, offsets and word ids agree, both when words are new and when they are cached."""
    for at in range(0, len(texts), step):
        some = texts[at : at + step]
        expected = theirs.encode_batch(some)
        ids, offsets = [e.ids for e in expected], [e.offsets for e in expected]
        words = list(map(word_ids, expected))
        for _ in range(2):
            assert_rows(ours.encode_batch(some), "ids", ids, some)
            detailed = ours.encode_batch(some, offsets=True, word_ids=True)
            assert_rows(detailed, "ids", ids, some)
            assert_rows(detailed, "offsets", offsets, some)
            assert_rows(detailed, "word_ids", words, some)
