"""Tokenizing from Python, beside `tokenizers` 0.23, `sentencepiece` and the fastest rivals.

Every run starts with cold caches, and the clock covers the call from a list of `str` to ids.
`tokenizers` 1.0 takes part once `make bench` has installed it, in a folder of its own.
"""

import functools
import hashlib
import itertools
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import SCRATCH, Job, main
from texts import paragraphs, sentences

import batchloom as bl

MODELS = {
    "BERT": "google-bert/bert-base-uncased",
    "mBERT": "google-bert/bert-base-multilingual-cased",
    "GPT-2": "openai-community/gpt2",
    "RoBERTa": "FacebookAI/roberta-base",
    "T5": "google-t5/t5-small",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
SENTENCEPIECE = {"T5": "spiece.model", "XLM-R": "sentencepiece.bpe.model"}
FIRST_CALL = ["a", "b"]  # made before the clock starts, since some import or build things then
NEWEST = SCRATCH / "tokenizers-1"


def path_of(model, filename="tokenizer.json"):
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name = MODELS[model]
    return try_to_load_from_cache(name, filename) or hf_hub_download(name, filename)


def load(library, model):
    if library == "tokenizers 1.0":
        sys.path.insert(0, str(NEWEST))
    module = __import__(library.split()[0])
    if library == "batchloom on one core":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    if library in ("batchloom", "batchloom on one core"):
        return bl.Tokenizer.load(path_of(model))
    if library == "tiktoken":
        return load_tiktoken(module, model)
    if library == "batchloom .model":
        return bl.Tokenizer.load(path_of(model, SENTENCEPIECE[model]))
    if library == "sentencepiece":
        return module.SentencePieceProcessor(model_file=path_of(model, SENTENCEPIECE[model]))
    if library in ("gigatoken", "nanotoken"):
        return module.Tokenizer(path_of(model))
    if library == "tokie":
        return module.Tokenizer.from_json(path_of(model))
    tokenizer = module.Tokenizer.from_file(path_of(model))
    return tokenizer.compile() if library == "tokenizers 1.0" else tokenizer


def load_tiktoken(module, model):
    """GPT-2's vocabulary as bytes. It spells those that do not print with letters from U+0100."""
    from tiktoken_ext.openai_public import r50k_pat_str

    printable = [b for b in range(256) if chr(b).isprintable() and b != ord(" ")]
    hidden = [b for b in range(256) if b not in printable]
    byte = {chr(b): b for b in printable} | {chr(256 + i): b for i, b in enumerate(hidden)}
    with open(path_of(model), encoding="utf-8") as file:
        vocab = json.load(file)["model"]["vocab"]
    ranks = {bytes(map(byte.get, piece)): rank for piece, rank in vocab.items()}
    return module.Encoding(model, pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})


def by_tiktoken(encoding, texts):
    """One call for each core: its own batch call starts a task for each text, and is slower."""
    cores = os.cpu_count()
    shares = [texts[len(texts) * i // cores : len(texts) * (i + 1) // cores] for i in range(cores)]
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(lambda share: list(map(encoding.encode_ordinary, share)), shares))


def flatten(rows):
    return np.fromiter(itertools.chain.from_iterable(rows), np.int64)


# For each library: its fastest call, and how to get flat ids from the result.
BARE = {"add_special_tokens": False}
BATCH = {
    "batchloom": (lambda t, x: t.encode_batch(x, **BARE), lambda r: r.ids),
    "tokenizers 0.23": (lambda t, x: t.encode_batch_fast(x, **BARE), None),
    "tokenizers 1.0": (lambda t, x: t.encode_batch(x, **BARE), None),
    "sentencepiece": (lambda t, x: t.encode(x, return_type="numpy"), np.concatenate),
    "nanotoken": (lambda t, x: t.encode_batch(x, **BARE), lambda r: r.ids),
    "gigatoken": (lambda t, x: t.encode_batch(x), lambda r: r.layout.content.data),
    "tokie": (lambda t, x: t.encode_batch_flat(x, **BARE), lambda r: r[0]),
    "fastokens": (lambda t, x: t.encode_batch_flat(x), lambda r: np.frombuffer(r[0], np.uint32)),
    "tiktoken": (by_tiktoken, lambda r: flatten(itertools.chain(*r))),
}
BATCH["batchloom .model"] = BATCH["batchloom on one core"] = BATCH["batchloom"]


def digest(*arrays):
    return [hashlib.sha256(np.asarray(a, np.int64).tobytes()).hexdigest() for a in arrays]


def batch(library, model, text):
    tokenizer, texts = load(library, model), paragraphs(text)
    BATCH[library][0](tokenizer, FIRST_CALL)
    return lambda: BATCH[library][0](tokenizer, texts)


def batch_digest(library, result):
    ids = BATCH[library][1]
    return digest(ids(result) if ids else flatten(row.ids for row in result))


def with_offsets(library, model, text):
    tokenizer, texts = load(library, model), paragraphs(text)
    if library.startswith("batchloom"):
        return lambda: tokenizer.encode_batch(texts, offsets=True)
    if library == "sentencepiece":
        return lambda: tokenizer.encode(texts, return_type="offset_mapping")
    return lambda: tokenizer.encode_batch(texts)


def offsets_digest(library, result):
    if library.startswith("batchloom"):
        return digest(result.ids, result.offsets)
    if library == "sentencepiece":
        offsets = flatten(span for row in result for span in row["offsets"])
        return digest(flatten(row["ids"] for row in result), offsets)
    offsets = flatten(span for row in result for span in row.offsets)
    return digest(flatten(row.ids for row in result), offsets)


def from_words(library, model):
    tokenizer, rows = load(library, model), sentences()
    if library == "batchloom":
        return lambda: tokenizer.encode_words(rows)
    if model == "RoBERTa":
        tokenizer.pre_tokenizer.add_prefix_space = True
    return lambda: tokenizer.encode_batch(rows, is_pretokenized=True)


def words_digest(library, result):
    if library == "batchloom":
        return digest(result.ids, result.word_ids)
    words = ([-1 if word is None else word for word in row.word_ids] for row in result)
    return digest(flatten(row.ids for row in result), flatten(words))


def one_by_one(library, model):
    encode, texts = load(library, model).encode, [" ".join(row) for row in sentences()]
    if library == "batchloom":
        return lambda: [encode(text) for text in texts]
    return lambda: [encode(text).ids for text in texts]


def padded(library, model):
    tokenizer, texts = load(library, model), [" ".join(row) for row in sentences()]
    batches = [texts[at : at + 32] for at in range(0, len(texts), 32)]
    if library == "batchloom":
        encode = bl.Tokenizer.load(tokenizer, pad_token=tokenizer.id_to_piece(0)).encode_padded
    elif library == "gigatoken":
        encode = functools.partial(tokenizer.encode_batch_padded, pad_id=0)
    else:
        encode = functools.partial(tokenizer.encode_batch_padded, return_token_type_ids=False)
    encode(FIRST_CALL)
    key = 0 if library == "gigatoken" else "input_ids"
    # As in a training loop, batches are dropped after use. Every 16th is kept for the check.
    return lambda: list(itertools.islice((encode(some)[key] for some in batches), 0, None, 16))


def loading(library, model):
    load(library, "BERT" if model != "BERT" else "mBERT")
    return lambda: load(library, model)


def loaded_digest(_library, tokenizer):
    ids = tokenizer.encode("Call me Ishmael.")
    return getattr(ids, "ids", ids)


def job(name, work, libraries, check, args, target):
    present = [library for library in libraries if library != "tokenizers 1.0" or NEWEST.exists()]
    return Job(name, {each: functools.partial(work, each) for each in present}, check, args, target)


def jobs():
    usual = ["batchloom", "tokenizers 0.23"]
    for model in MODELS:
        for text, target in [("English", 20), ("multilingual", 10)]:
            yield job(f"Ids, {model}, {text}", batch, usual, batch_digest, (model, text), target)
            if model in SENTENCEPIECE:
                name, both = f"Ids, {model} .model, {text}", ["batchloom .model", "sentencepiece"]
                yield job(name, batch, both, batch_digest, (model, text), 5)
    both, args = ["batchloom .model", "sentencepiece"], ("XLM-R", "English")
    yield job("Offsets, XLM-R .model, English", with_offsets, both, offsets_digest, args, 5)
    for model in ["BERT", "RoBERTa", "XLM-R"]:
        name, args = f"Offsets, {model}, English", (model, "English")
        yield job(name, with_offsets, usual, offsets_digest, args, 5)
        yield job(f"Pre-split words, {model}", from_words, usual, words_digest, (model,), 5)
        yield job(f"One sentence a call, {model}", one_by_one, usual, lambda _, r: r, (model,), 5)
        yield job(f"Loading, {model}", loading, usual, loaded_digest, (model,), 1)

    sizes = ["", "held-out ", "large "]
    for model, language, rivals, target in [
        ("BERT", "English", ["nanotoken"], 2),
        ("mBERT", "multilingual", ["nanotoken"], 2),
        ("T5", "English", [], 2),
        ("XLM-R", "multilingual", [], 2),
        ("GPT-2", "English", ["gigatoken", "fastokens", "tiktoken"], 1),
        ("GPT-2", "multilingual", ["gigatoken", "fastokens", "tiktoken"], 1),
    ]:
        libraries = ["batchloom", *rivals, "tokie", "tokenizers 1.0"]
        for text in (size + language for size in sizes):
            name = f"Fastest rivals, {model}, {text}"
            yield job(name, batch, libraries, batch_digest, (model, text), target)
        text, both = "large " + language, ["batchloom", "batchloom on one core"]
        yield job(f"Two cores, {model}, {text}", batch, both, batch_digest, (model, text), 1.7)
    for model, rival in [("BERT", "nanotoken"), ("GPT-2", "gigatoken")]:
        name, both = f"Padded batches of 32 sentences, {model}", ["batchloom", rival]
        yield job(name, padded, both, lambda _, r: digest(*r), (model,), 2)


if __name__ == "__main__":
    main(list(jobs()))
