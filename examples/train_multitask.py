"""Train one model for tags, features and lemmas, save it, and write its dev predictions.

python examples/train_multitask.py en_ewt-ud-train.conllu en_ewt-ud-dev.conllu tagger/
"""

import argparse
from pathlib import Path

import torch
from tagger import Tagger
from torch.nn.functional import cross_entropy

import batchloom as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train")
parser.add_argument("dev")
parser.add_argument("folder", type=Path, help="where the model and its predictions go")
parser.add_argument("--tokenizer", default="google-bert/bert-base-cased")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
args = parser.parse_args()

tokenizer = bl.Tokenizer.load(args.tokenizer)
corpus = bl.read(args.train)
upos = bl.encoders.Column("upos", unknown=True)
labels = bl.Labels.fit(corpus, upos=upos, feats="feats", lemma=bl.encoders.EditTree())
train = bl.Loader(bl.Dataset(corpus, tokenizer, labels), max_tokens=1024, shuffle=True)
dev = bl.Dataset(args.dev, tokenizer, labels)

torch.manual_seed(0)
model = Tagger(tokenizer, labels).to(args.device)
optimizer = torch.optim.Adam(model.parameters(), lr=2e-3, fused=True)

for epoch in range(args.epochs):
    for batch in train:
        batch = batch.to(args.device)
        # A sum, unlike a mean, is zero where a treebank leaves a whole column blank.
        losses = [
            cross_entropy(scores.flatten(0, 1), batch[name].flatten(), reduction="sum")
            for name, scores in model(batch).items()
        ]
        (sum(losses) / batch["attention_mask"].sum()).backward()
        optimizer.step()
        optimizer.zero_grad()

    predictions = bl.Predictions(dev)
    with torch.no_grad():
        for batch in bl.Loader(dev, max_tokens=4096):
            predictions.add(batch, model(batch.to(args.device)))
    scores = predictions.score()
    shown = [f"{name} {s['accuracy']:.4f}" for name, s in scores.items() if "accuracy" in s]
    print(f"epoch {epoch + 1}:", ", ".join(shown))

args.folder.mkdir(parents=True, exist_ok=True)
predictions.write(args.folder / "predicted.conllu")
tokenizer.save(args.folder)
labels.save(args.folder / "labels.json")
torch.save(model.state_dict(), args.folder / "model.pt")
