"""Train a biaffine dependency parser, and write its trees for the dev set.

python examples/train_parser.py en_ewt-ud-train.conllu en_ewt-ud-dev.conllu parsed.conllu
"""

import argparse

import torch
from encoder import Encoder
from torch import nn
from torch.nn.functional import cross_entropy

import batchloom as bl

EXTRAS = ["word_starts", "word_counts"]
REACH = 16  # the model tells distances apart up to so many words


class Parser(nn.Module):
    def __init__(self, vocab_size: int, relations: int, width: int = 128) -> None:
        super().__init__()
        self.encoder = Encoder(vocab_size, width)
        self.root = nn.Parameter(torch.zeros(1, 1, width))
        self.as_dependent = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.as_head = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.biaffine = nn.Linear(width, width)
        self.distances = nn.Linear(width, 2 * REACH + 1)
        self.relations = nn.Linear(2 * width, relations)

    def forward(self, batch: bl.Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores of rows × words × 1+words for arcs, and with one more axis for their relations."""
        pieces = self.encoder(batch["input_ids"], batch["attention_mask"])
        words = pieces.take_along_dim(batch["word_starts"][..., None], dim=1)
        dependents = self.as_dependent(words)
        heads = self.as_head(torch.cat([self.root.expand(len(words), -1, -1), words], dim=1))

        places = torch.arange(heads.shape[1], device=heads.device)
        distance = (places - places[1:, None]).clamp(-REACH, REACH) + REACH
        arcs = self.biaffine(dependents) @ heads.mT / heads.shape[-1] ** 0.5
        arcs = arcs + self.distances(words).take_along_dim(distance[None], dim=2)
        arcs = arcs.masked_fill(places > batch["word_counts"][:, None, None], -torch.inf)

        of_dependent, of_head = self.relations.weight.mT.chunk(2)
        own = dependents @ of_dependent + self.relations.bias
        return arcs, own[:, :, None] + (heads @ of_head)[:, None]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train")
parser.add_argument("dev")
parser.add_argument("output")
parser.add_argument("--tokenizer", default="google-bert/bert-base-cased")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
args = parser.parse_args()

tokenizer = bl.Tokenizer.load(args.tokenizer)
corpus = bl.read(args.train)
labels = bl.Labels.fit(corpus, heads=bl.encoders.Heads(unknown=True))
train = bl.Loader(
    bl.Dataset(corpus, tokenizer, labels), max_tokens=1024, shuffle=True, extras=EXTRAS
)
dev = bl.Dataset(args.dev, tokenizer, labels)

torch.manual_seed(0)
model = Parser(tokenizer.vocab_size, len(labels.classes)).to(args.device)
optimizer = torch.optim.Adam(model.parameters(), lr=2e-3, fused=True)

for epoch in range(args.epochs):
    for batch in train:
        batch = batch.to(args.device)
        arcs, relations = model(batch)
        rows, words = torch.where(batch["heads"] != -100)
        gold = batch["heads"][rows, words]
        loss = cross_entropy(arcs[rows, words], gold)
        loss += cross_entropy(relations[rows, words, gold], batch["heads_relations"][rows, words])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    predictions = bl.Predictions(dev)
    with torch.no_grad():
        for batch in bl.Loader(dev, max_tokens=2048, extras=EXTRAS):
            arcs, relations = model(batch.to(args.device))
            predictions.add(batch, {"heads": arcs, "heads_relations": relations})
    score = predictions.score()["heads"]
    print(f"epoch {epoch + 1}: UAS {score['uas']:.4f}, LAS {score['las']:.4f}")

predictions.write(args.output)
