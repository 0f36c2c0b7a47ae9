"""Train a small part-of-speech tagger on a treebank, and print its dev accuracy.

python examples/train_tagger.py en_ewt-ud-train.conllu en_ewt-ud-dev.conllu
"""

import argparse

import torch
from encoder import Encoder

import batchloom as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train")
parser.add_argument("dev")
parser.add_argument("--tokenizer", default="google-bert/bert-base-cased")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
args = parser.parse_args()

tokenizer = bl.Tokenizer.load(args.tokenizer)
corpus = bl.read(args.train)
labels = bl.Labels.fit(corpus, bl.encoders.Column("upos", unknown=True))
train = bl.Loader(bl.Dataset(corpus, tokenizer, labels), max_tokens=1024, shuffle=True)
dev = bl.Loader(bl.Dataset(args.dev, tokenizer, labels), max_tokens=8192)

torch.manual_seed(0)
encoder = Encoder(tokenizer.vocab_size, width=128).to(args.device)
head = torch.nn.Linear(128, len(labels.classes)).to(args.device)
optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()], lr=2e-3, fused=True)


def scores_and_gold(batch: bl.Batch) -> tuple[torch.Tensor, torch.Tensor]:
    batch = batch.to(args.device)
    words = batch["labels"] != -100
    hidden = encoder(batch["input_ids"], batch["attention_mask"])
    return head(hidden[words]), batch["labels"][words]


for epoch in range(args.epochs):
    for batch in train:
        torch.nn.functional.cross_entropy(*scores_and_gold(batch)).backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        right = torch.cat([s.argmax(-1) == gold for s, gold in map(scores_and_gold, dev)])
    print(f"epoch {epoch + 1}: dev accuracy {right.float().mean():.4f} on {len(right):,} words")
