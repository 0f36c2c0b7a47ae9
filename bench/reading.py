"""Each format from its source to the end of a first shuffled epoch, and reading CoNLL-U alone.

The rival is the pipeline that the transformers guides teach: `datasets`, a fast tokenizer and a
collator, with an empty cache. Imports and loading the tokenizer are outside the clock.
"""

import csv
import io
import json
import tempfile

from harness import DATA, Job, main, scratch_file, treebanks

BERT = "google-bert/bert-base-cased"
BATCH_SIZE = 32
IGNORE = -100


def tokenizer_file():
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    return try_to_load_from_cache(BERT, "tokenizer.json") or hf_hub_download(BERT, "tokenizer.json")


def sentences_of(path):
    """The words and tags of a file with two columns."""
    sentences = [([], [])]
    with open(path, encoding="utf-8", newline="\n") as file:
        for line in file:
            if line.strip():
                word, tag = line.rstrip("\n").split("\t")
                sentences[-1][0].append(word)
                sentences[-1][1].append(tag)
            elif sentences[-1][0]:
                sentences.append(([], []))
    return [sentence for sentence in sentences if sentence[0]]


def ner_file():
    """Five NER corpora as one file, less the sentences with words that the rival would lose."""

    def make():
        from tokenizers import Tokenizer

        import batchloom as bl

        tokenizer, lines = Tokenizer.from_file(tokenizer_file()), []
        wide = {"germ": ["id", "form", "tag", "inner"], "uner": ["id", "form", "tag", "a", "b"]}
        for path in sorted(DATA.glob("ner/[gnuw]*")):
            corpus = bl.read(path, columns=wide.get(path.name[:4]))
            for words, tags in zip(corpus.column("form"), corpus.column("tag"), strict=True):
                found = tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False)
                if len(set(found.word_ids)) == len(words):
                    lines += [*map("{}\t{}\n".format, words, tags), "\n"]
        return "".join(lines).encode()

    return scratch_file("ner.conll", make)


def topic_rows():
    """The distinct sentences of the treebanks and banking queries, labelled by their source."""
    rows = {}
    for path in sorted(DATA.glob("ud/*.conllu")):
        for line in path.read_text(encoding="utf-8").split("\n"):
            if line.startswith("# text = ") and len(line) < 500:
                rows[line[9:]] = path.name[:2]
    with open(DATA / "text/banking77-test.csv", newline="", encoding="utf-8") as file:
        rows.update((row["text"], row["category"]) for row in csv.DictReader(file))
    return [{"text": text, "label": label} for text, label in rows.items() if len(text) > 4]


def topic_file(suffix):
    def make():
        rows = topic_rows()
        if suffix == "jsonl":
            return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        if suffix == "csv":
            writer = csv.DictWriter(text := io.StringIO(), ["text", "label"])
            writer.writeheader()
            writer.writerows(rows)
            return text.getvalue().encode()
        import pyarrow as pa
        import pyarrow.parquet

        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
        return file.getvalue()

    return scratch_file(f"topics.{suffix}", make)


def word_lists(path):
    """A `datasets.Dataset` as the hub's NER corpora are."""
    import datasets

    words, tags = zip(*sentences_of(path), strict=True)
    classes = datasets.ClassLabel(names=sorted({tag for row in tags for tag in row}))
    kinds = {"tokens": datasets.List(datasets.Value("string")), "tag": datasets.List(classes)}
    return datasets.Dataset.from_dict({"tokens": words, "tag": tags}, datasets.Features(kinds))


def ours(path, kind):
    import batchloom as bl

    if kind in ("arrow", "parquet"):
        import pyarrow.compute
        import pyarrow.parquet  # noqa: F401

    tokenizer = bl.Tokenizer.load(tokenizer_file())
    source = word_lists(path) if kind == "arrow" else path
    # The file mixes tag schemes, which the rival leaves as they are.
    spec = bl.encoders.Column("tag" if kind in ("ner", "arrow") else "label")

    def work():
        corpus = bl.read(source)
        labels = bl.Labels.fit(corpus, spec)
        loader = bl.Loader(bl.Dataset(corpus, tokenizer, labels), BATCH_SIZE, shuffle=True)
        return labels.classes, epoch(loader), loader

    return work


def recipe(path, kind):
    import datasets
    import transformers
    from torch.utils.data import DataLoader

    datasets.disable_progress_bars()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=tokenizer_file(), pad_token="[PAD]"
    )
    by_word = transformers.DataCollatorForTokenClassification(tokenizer)
    by_text = transformers.DataCollatorWithPadding(tokenizer)
    given = word_lists(path) if kind == "arrow" else None
    cache = tempfile.TemporaryDirectory()

    def align(examples):
        encoded = tokenizer(examples["tokens"], is_split_into_words=True)
        encoded["labels"] = []
        for row, tags in enumerate(examples["tag"]):
            ids = encoded.word_ids(row)
            pairs = zip(ids, [None, *ids], strict=False)
            encoded["labels"].append(
                [IGNORE if w in (None, last) else tags[w] for w, last in pairs]
            )
        return encoded

    def tag():
        if given is not None:
            data, classes = given, given.features["tag"].feature.names
        else:
            (words, tags), ids = zip(*sentences_of(path), strict=True), {}
            tags = [[ids.setdefault(tag, len(ids)) for tag in row] for row in tags]
            data, classes = datasets.Dataset.from_dict({"tokens": words, "tag": tags}), list(ids)
        data = data.map(align, batched=True, remove_columns=data.column_names)
        loader = DataLoader(data, BATCH_SIZE, shuffle=True, collate_fn=by_word)
        return classes, epoch(loader), loader

    def classify():
        load = getattr(datasets.Dataset, "from_" + kind.replace("jsonl", "json"))
        data = load(str(path), cache_dir=cache.name)
        ids = {name: i for i, name in enumerate(data.unique("label"))}
        data = data.map(
            lambda rows: {**tokenizer(rows["text"]), "labels": [ids[x] for x in rows["label"]]},
            batched=True,
            remove_columns=data.column_names,
        )
        loader = DataLoader(data, BATCH_SIZE, shuffle=True, collate_fn=by_text)
        return list(ids), epoch(loader), loader

    return tag if kind in ("ner", "arrow") else classify


def epoch(loader):
    return sum(len(batch["input_ids"]) for batch in loader)


def rows_of(_, result):
    """Every row's ids and label names, without padding or order."""
    classes, count, loader = result
    rows = []
    for batch in loader:
        columns = (batch[key].tolist() for key in ("input_ids", "attention_mask", "labels"))
        for ids, mask, labels in zip(*columns, strict=True):
            labels = labels if isinstance(labels, list) else [labels]
            names = [(at, classes[label]) for at, label in enumerate(labels) if label != IGNORE]
            rows.append((ids[: sum(mask)], names))
    return count, sorted(rows)


def read_ours(path):
    import batchloom as bl

    bl.Corpus.from_texts([])  # loads the library
    return lambda: bl.read(path)


def read_rustling(path):
    import rustling

    return lambda: rustling.read_conllu(str(path))


def read_conllu(path):
    import conllu

    def work():
        with open(path, encoding="utf-8") as file:
            return list(conllu.parse_incr(file))

    return work


def forms_of(name, result):
    if name == "batchloom":
        return result.column("form")
    if name == "rustling":
        return [[t.form for t in s.tokens() if t.id.isdigit()] for s in result.sentences()]
    return [[t["form"] for t in s if isinstance(t["id"], int)] for s in result]


if __name__ == "__main__":
    pipelines = {"batchloom": ours, "datasets + tokenizers": recipe}
    readers = {"batchloom": read_ours, "rustling": read_rustling, "conllu": read_conllu}
    tables = {"CSV": "csv", "JSON Lines": "jsonl", "Parquet": "parquet"}
    main(
        [
            Job("Reading CoNLL-U alone", readers, forms_of, (treebanks("en_ewt"),), 5),
            Job("First epoch, NER file", pipelines, rows_of, (ner_file(), "ner"), 50),
            Job("First epoch, Arrow word lists", pipelines, rows_of, (ner_file(), "arrow"), 50),
            *(
                Job(
                    f"First epoch, texts in {name}",
                    pipelines,
                    rows_of,
                    (topic_file(kind), kind),
                    15,
                )
                for name, kind in tables.items()
            ),
        ]
    )
