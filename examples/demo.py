"""The main job on the bundled sample: a treebank becomes padded, labelled batches."""

from pathlib import Path

import batchloom as bl

DATA = Path(__file__).parent / "data"

tokenizer = bl.Tokenizer.load(DATA / "tokenizer")
corpus = bl.read(DATA / "train.conllu")
labels = bl.Labels.fit(corpus, "upos")
dataset = bl.Dataset(corpus, tokenizer, labels)
loader = bl.Loader(dataset, batch_size=4, shuffle=True)

print(dataset.report())
for step, batch in enumerate(loader):
    print(f"batch {step}: rows {batch.index.tolist()}, shape {batch['input_ids'].shape}")

print("\nEach label sits on its word's first piece:")
row = dataset[0]
for piece, label in zip(tokenizer.pieces(row["input_ids"]), row["labels"], strict=True):
    print(f"  {piece:8}{labels.id2label.get(label, label)}")
