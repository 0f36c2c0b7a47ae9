"""A treebank file becomes one shuffled epoch of padded batches, through each interface."""

import functools
import itertools

import numpy as np
from harness import SCRATCH, Job, main, scratch_file, treebanks
from huggingface_hub import hf_hub_download

BATCH_SIZE = 32
IGNORE = -100
CELLS = {"upos": 3, "feats": 5, "deprel": 7}


def drain(classes, batches):
    """Run an epoch. For the check that outputs agree, it can be run again and read."""
    for batch in batches():
        batch["input_ids"][-1, -1]
    return classes, batches


def digest(_contender, result):
    """The rows with their part-of-speech tags, whatever their order and numbering."""
    classes, batches = result
    rows = []
    for batch in batches():
        lengths = np.asarray(batch["attention_mask"]).sum(axis=1)
        tags = batch["upos" if "upos" in batch else "labels"].tolist()
        for ids, row, n in zip(batch["input_ids"].tolist(), tags, lengths, strict=True):
            rows.append((ids[:n], ["" if i == IGNORE else classes[i] for i in row[:n]]))
    return sorted(rows)


def ours(interface, batch_size=BATCH_SIZE):
    def set_up(tokenizer_json, path):
        import batchloom as bl

        if "DataLoader" in interface:
            from torch.utils.data import DataLoader
        tokenizer = bl.Tokenizer.load(tokenizer_json)
        if interface in ("stream", "saved"):
            known = bl.Labels.fit(path, upos="upos")
        if interface == "saved":
            bl.Dataset(path, tokenizer, known).save(SCRATCH / "saved-batchloom")

        def work():
            if interface == "saved":
                dataset = bl.Dataset.load(SCRATCH / "saved-batchloom")
            elif interface == "stream":
                dataset = bl.Dataset(bl.read(path, stream=True), tokenizer, known)
            else:
                corpus = bl.read(path)
                labels = bl.Labels.fit(corpus, **{name: name for name in CELLS})
                dataset = bl.Dataset(corpus, tokenizer, labels)
            if interface == "map-style DataLoader":
                loader = DataLoader(dataset, batch_size, shuffle=True, collate_fn=dataset.collate)
            else:
                loader = bl.Loader(dataset, batch_size, shuffle=True)
            if interface == "DataLoader":
                loader = DataLoader(loader.as_torch(), batch_size=None)
            return drain(dataset.labels["upos"].classes, lambda: loader)

        return work

    return set_up


def sentences(path):
    import conllu

    with open(path, encoding="utf-8") as file:
        for sentence in conllu.parse_incr(file):
            words = [word for word in sentence if isinstance(word["id"], int)]
            yield {"words": [w["form"] for w in words], "tags": [w["upos"] for w in words]}


def theirs(mode):
    """conllu, datasets.map and a collator, as the transformers guides teach, for one label set."""

    def set_up(tokenizer_json, path):
        import datasets
        from torch.utils.data import DataLoader
        from transformers import DataCollatorForTokenClassification, PreTrainedTokenizerFast

        datasets.disable_progress_bars()
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=tokenizer_json, pad_token="[PAD]")
        collate = DataCollatorForTokenClassification(tokenizer)
        classes = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
        ids = {name: i for i, name in enumerate(classes.split())}

        def align(examples):
            encoded = tokenizer(examples["words"], is_split_into_words=True)
            encoded["labels"] = []
            for row, tags in enumerate(examples["tags"]):
                labels, last = [], None
                for word in encoded.word_ids(row):
                    labels.append(IGNORE if word in (None, last) else ids[tags[word]])
                    last = word
                encoded["labels"].append(labels)
            return encoded

        def encode(data):
            return data.map(align, batched=True, remove_columns=["words", "tags"])

        folder = SCRATCH / f"saved-datasets-{path.stem}"
        if mode == "saved" and not folder.exists():
            encode(datasets.Dataset.from_list(list(sentences(path)))).save_to_disk(folder)

        def work():
            if mode == "stream":
                data = datasets.IterableDataset.from_generator(sentences, gen_kwargs={"path": path})
                data = encode(data).shuffle(buffer_size=20_000)
            elif mode == "saved":
                data = datasets.load_from_disk(folder)
            else:
                data = encode(datasets.Dataset.from_list(list(sentences(path))))
            loader = DataLoader(data, BATCH_SIZE, shuffle=mode != "stream", collate_fn=collate)
            return drain(list(ids), lambda: loader)

        return work

    return set_up


def by_hand(tokenizer_json, path, batch_size=BATCH_SIZE):
    """A pipeline built for speed from existing parts. Polars parses, each distinct word is
    tokenized once, and NumPy pads. It has three label sets, and validates nothing."""
    import polars as pl
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(tokenizer_json)
    first, last, unknown = map(tokenizer.token_to_id, ["[CLS]", "[SEP]", "[UNK]"])
    wanted = {"id": 0, "form": 1, **CELLS}

    def work():
        names = [{k: name for name, k in wanted.items()}.get(k, f"_{k}") for k in range(10)]
        options = {"has_header": False, "comment_prefix": "#", "quote_char": None}
        words = (
            pl.scan_csv(path, separator="\t", schema=dict.fromkeys(names, pl.String), **options)
            .select(pl.col("id").cast(pl.Int32, strict=False), *list(wanted)[1:])
            .drop_nulls("id")
            .collect()
        )
        distinct, codes = {}, {}
        for name in list(wanted)[1:]:
            distinct[name] = words[name].unique()
            codes[name] = words[name].cast(pl.Enum(distinct[name])).to_physical().to_numpy()
        encoded = tokenizer.encode_batch_fast(distinct["form"].to_list(), add_special_tokens=False)
        pieces = [e.ids or [unknown] for e in encoded]
        counts = np.array(list(map(len, pieces)))
        lexicon = np.fromiter(itertools.chain.from_iterable(pieces), np.int64)

        # One long row for each key: every sentence in its frame, and then a cell of padding.
        sizes = counts[codes["form"]]
        sentence = (words["id"] == 1).cum_sum().to_numpy().astype(np.int64) - 1
        lengths = np.bincount(sentence, sizes).astype(np.int64) + 2
        ends = lengths.cumsum()
        ids = np.zeros(ends[-1] + 1, np.int64)
        piece, word_ends = np.arange(sizes.sum()), sizes.cumsum()
        found = piece + (counts.cumsum()[codes["form"]] - word_ends).repeat(sizes)
        ids[piece + (2 * sentence + 1).repeat(sizes)] = lexicon[found]
        ids[ends - lengths], ids[ends - 1] = first, last
        keys = {"input_ids": ids}
        for name in CELLS:
            keys[name] = np.full(len(ids), IGNORE)
            keys[name][word_ends - sizes + 2 * sentence + 1] = codes[name]

        def batches():
            order = np.random.default_rng(0).permutation(len(lengths))[:, None]
            for start in range(0, len(order), batch_size):
                rows = order[start : start + batch_size]
                places = np.arange(lengths[rows].max())
                mask = places < lengths[rows]
                cells = np.where(mask, ends[rows] - lengths[rows] + places, -1)
                batch = {key: values.take(cells) for key, values in keys.items()}
                yield {**batch, "attention_mask": mask.astype(np.int64)}

        return drain(distinct["upos"].to_list(), batches)

    return work


def one_sentence():
    text = treebanks("en_ewt").read_bytes()
    return scratch_file("one-sentence.conllu", lambda: text[: text.index(b"\n\n") + 2])


if __name__ == "__main__":
    bert = hf_hub_download("google-bert/bert-base-cased", "tokenizer.json")
    ewt = bert, treebanks("en_ewt")

    mbert = hf_hub_download("google-bert/bert-base-multilingual-cased", "tokenizer.json")
    quick = {"batchloom": ours("Loader"), "Polars by hand": by_hand}
    single = {
        "batchloom": ours("Loader", 1),
        "Polars by hand": functools.partial(by_hand, batch_size=1),
    }

    def job(name, interface, mode, args=ewt, target=None):
        return Job(
            name, {"batchloom": ours(interface), "datasets": theirs(mode)}, digest, args, target
        )

    main(
        [
            Job("Main job, English", quick, digest, ewt),
            Job("Main job, 10 languages", quick, digest, (mbert, treebanks(""))),
            Job("Main job, one sentence", quick, digest, (bert, one_sentence())),
            Job("Main job, batches of 1", single, digest, ewt),
            job("Main job, Loader", "Loader", "memory"),
            job("Main job, as_torch() in a DataLoader", "DataLoader", "memory"),
            job("Main job, map-style DataLoader", "map-style DataLoader", "memory"),
            job("Streamed epoch", "stream", "stream", target=30),
            job("Open a saved dataset and run an epoch", "saved", "saved", target=30),
        ]
    )
