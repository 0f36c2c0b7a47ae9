"""Tag and lemmatise a sentence with what `train_multitask.py` saved.

python examples/tag_sentence.py tagger/ The dogs were barking .
"""

import argparse
from pathlib import Path

import torch
from tagger import Tagger

import batchloom as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("words", nargs="+")
args = parser.parse_args()

tokenizer = bl.Tokenizer.load(args.folder)
labels = bl.Labels.load(args.folder / "labels.json")
model = Tagger(tokenizer, labels).eval()
model.load_state_dict(torch.load(args.folder / "model.pt", map_location="cpu", weights_only=True))

dataset = bl.Dataset(bl.Corpus.from_words([args.words]), tokenizer, labels, annotated=False)
predictions = bl.Predictions(dataset)
with torch.no_grad():
    for batch in bl.Loader(dataset, batch_size=8, tensors="pt"):
        predictions.add(batch, model(batch))

sentence = predictions[0]
for row in zip(args.words, sentence["lemma"], sentence["upos"], sentence["feats"], strict=True):
    print(*row, sep="\t")
