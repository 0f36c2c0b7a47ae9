"""The model that `train_multitask.py` trains and `tag_sentence.py` loads."""

import torch
from encoder import Encoder
from torch import nn

import batchloom as bl


class Tagger(nn.Module):
    """One encoder, and a layer that scores the classes of each label set."""

    def __init__(self, tokenizer: bl.Tokenizer, labels: bl.Labels, width: int = 128) -> None:
        super().__init__()
        self.encoder = Encoder(tokenizer.vocab_size, width)
        self.heads = nn.ModuleDict({name: nn.Linear(width, len(labels[name])) for name in labels})

    def forward(self, batch: bl.Batch) -> dict[str, torch.Tensor]:
        hidden = self.encoder(batch["input_ids"], batch["attention_mask"])
        return {name: head(hidden) for name, head in self.heads.items()}
