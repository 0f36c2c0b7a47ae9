"""Labels and the way back: rich label sets, writing predictions, tree decoding and span scores."""

import numpy as np
from harness import DATA, SCRATCH, Job, main, scratch_file, treebanks

BERT = "google-bert/bert-base-cased"
PLAIN = {"upos": "upos", "feats": "feats", "deprel": "deprel"}


def epoch(make_specs):
    def contender(path):
        import batchloom as bl

        tokenizer, specs = bl.Tokenizer.load(BERT), make_specs(bl.encoders)

        def work():
            corpus = bl.read(path)
            dataset = bl.Dataset(corpus, tokenizer, bl.Labels.fit(corpus, **specs))
            for batch in bl.Loader(dataset, batch_size=32, shuffle=True):
                batch["input_ids"][-1, -1]
            return batch["input_ids"].tolist(), batch["upos"].tolist(), batch["feats"].tolist()

        return work

    return contender


def rich(encoders):
    lemma, tree = encoders.EditTree(), encoders.RelativePOS()
    return {"upos": "upos", "feats": "feats", "lemma": lemma, "tree": tree}


def mistaken_batches(corpus, specs, **options):
    """A dataset, and its batches with one label in ten replaced by another word's."""
    import batchloom as bl

    dataset = bl.Dataset(corpus, bl.Tokenizer.load(BERT), bl.Labels.fit(corpus, **specs), **options)
    batches, random = list(bl.Loader(dataset, batch_size=32)), np.random.default_rng(0)
    for batch in batches:
        for name in specs:
            labelled = batch[name] != -100
            ids = batch[name][labelled]
            wrong = random.random(len(ids)) < 0.1
            batch[name][labelled] = np.where(wrong, random.permutation(ids), ids)
    return dataset, batches


def collect(dataset, batches):
    import batchloom as bl

    predictions = bl.Predictions(dataset)
    for batch in batches:
        predictions.add(batch, {name: batch[name] for name in dataset.labels})
    return predictions


def write_ours(path):
    import batchloom as bl

    dataset, batches = mistaken_batches(bl.read(path), PLAIN)
    out = SCRATCH / "written-by-batchloom.conllu"
    out.unlink(missing_ok=True)
    return lambda: collect(dataset, batches).write(out) or out


def write_conllu(path):
    import conllu

    import batchloom as bl

    dataset, batches = mistaken_batches(bl.read(path), PLAIN)
    classes = {name: dataset.labels[name].classes for name in PLAIN}
    out = SCRATCH / "written-by-conllu.conllu"
    out.unlink(missing_ok=True)

    def work():
        with open(path, encoding="utf-8") as source, open(out, "w", encoding="utf-8") as file:
            sentences = conllu.parse_incr(source)
            for batch in batches:
                firsts = batch["upos"] != -100
                for row, sentence in zip(range(len(firsts)), sentences, strict=False):
                    words = [word for word in sentence if isinstance(word["id"], int)]
                    for name, names in classes.items():
                        ids = batch[name][row, firsts[row]].tolist()
                        for word, i in zip(words, ids, strict=True):
                            word[name] = names[i]
                    file.write(sentence.serialize())
        return out

    return work


def word_cells(_, path):
    """The predicted columns, since conllu rewrites some of the others."""
    rows = [line.split(b"\t") for line in path.read_bytes().split(b"\n")]
    return [(row[3], row[5], row[7]) for row in rows if row[0].isdigit()]


def arc_scores(path, signal):
    """A dataset, and for each batch noise in which the gold arcs stand out by `signal`."""
    import batchloom as bl

    labels = bl.Labels.fit(path, heads=bl.encoders.Heads())
    dataset = bl.Dataset(path, bl.Tokenizer.load(BERT), labels)
    batches, random = [], np.random.default_rng(0)
    for batch in bl.Loader(dataset, batch_size=32, extras=["word_counts"]):
        rows, words = batch["heads"].shape
        scores = random.standard_normal((rows, words, 1 + words), np.float32)
        scores += np.float32(signal) * (batch["heads"][..., None] == np.arange(1 + words))
        batches.append((batch, scores))
    return dataset, batches


def trees_ours(path, signal):
    import batchloom as bl

    dataset, batches = arc_scores(path, signal)

    def work():
        predictions = bl.Predictions(dataset)
        for batch, scores in batches:
            predictions.add(batch, {"heads": scores})
        assert predictions.repairs == {"heads": 0}
        return (example["heads"] for example in predictions)

    return work


def trees_ufal(path, signal):
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    # Its matrices are made outside the clock. A cost on arcs from the root leaves only one.
    matrices = []
    for batch, scores in arc_scores(path, signal)[1]:
        for n, row in zip(batch["word_counts"], scores, strict=True):
            matrix = np.zeros((1 + n, 1 + n))
            matrix[1:] = row[:n, : 1 + n]
            matrix[:, 0] -= 1000
            matrices.append(matrix)
    return lambda: [chu_liu_edmonds(matrix)[0][1:] for matrix in matrices]


def entities():
    """The words and tags of the WNUT 17 files, with mistaken predictions."""
    import batchloom as bl

    paths = sorted(DATA.glob("ner/wnut17-*.conll"))
    text = scratch_file("wnut17.txt", lambda: b"\n".join(path.read_bytes() for path in paths))
    sentences = [[]]
    for line in text.read_text(encoding="utf-8").split("\n"):
        if line.strip():
            sentences[-1].append(line.split("\t"))
        elif sentences[-1]:
            sentences.append([])
    sentences = [sentence for sentence in sentences if sentence]
    corpus = bl.Corpus.from_words([[word for word, _ in sentence] for sentence in sentences])
    corpus = corpus.with_column("tag", [[tag for _, tag in sentence] for sentence in sentences])
    return corpus, *mistaken_batches(corpus, {"ner": "tag"})


def padded(dataset, batches):
    ids = np.full((len(dataset), dataset.lengths.max()), -100)
    for batch in batches:
        ids[batch.index, : batch["ner"].shape[1]] = batch["ner"]
    return ids


def spans_ours(from_ids):
    from batchloom import Predictions

    _, dataset, batches = entities()
    ids = padded(dataset, batches)
    collected = None if from_ids else Predictions.from_output(dataset, ids)

    def work():
        score = (Predictions.from_output(dataset, ids) if from_ids else collected).score()["ner"]
        return score["precision"], score["recall"], score["f1"]

    return work


def spans_seqeval(from_ids):
    from seqeval.metrics.sequence_labeling import precision_recall_fscore_support

    corpus, dataset, batches = entities()
    gold, classes, ids = corpus.column("tag"), dataset.labels.classes, padded(dataset, batches)

    def to_tags():
        return [[classes[i] for i in row[row != -100].tolist()] for row in ids]

    collected = None if from_ids else to_tags()

    def work():
        tags = to_tags() if from_ids else collected
        return precision_recall_fscore_support(gold, tags, average="micro")[:3]

    return work


EWT = treebanks("en_ewt")
TREES = {"batchloom": trees_ours, "ufal.chu_liu_edmonds": trees_ufal}
SPANS = {"batchloom": spans_ours, "seqeval": spans_seqeval}


def rounded(_, scores):
    return [round(float(score), 12) for score in scores]


main(
    [
        # The rival is our own epoch with three plain columns, and the aim at most 3× its time.
        Job(
            "An epoch of EWT with UPOS, FEATS, edit trees and relative POS",
            {"batchloom": epoch(rich), "three plain columns": epoch(lambda _: PLAIN)},
            digest=lambda _, last_batch: last_batch,
            args=(EWT,),
            target=0.333,
        ),
        Job(
            "Decode and write three columns of EWT",
            {"batchloom": write_ours, "conllu": write_conllu},
            digest=word_cells,
            args=(EWT,),
            target=30,
        ),
        *(
            Job(f"Decode EWT's trees from {kind} scores", TREES, lambda _, t: list(t), (EWT, s), 2)
            for kind, s in {"good": 4, "random": 0}.items()
        ),
        *(
            Job(f"Score WNUT 17's spans {start}", SPANS, rounded, (from_ids,), 50)
            for start, from_ids in {"once collected": False, "from padded ids": True}.items()
        ),
    ]
)
