"""A small transformer for the examples, which learns from scratch on a CPU in minutes."""

import math

import torch
from torch import nn


class Encoder(nn.Module):
    """Turns piece ids into a vector for each piece."""

    def __init__(self, vocab_size: int, width: int = 128, layers: int = 2) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        # Attention is slow to discover word order from little data; a convolution has it built in.
        self.neighbours = nn.Conv1d(width, width, kernel_size=5, padding=2)
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, dropout=0.0, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        width = self.embedding.embedding_dim
        hidden = self.embedding(input_ids) * attention_mask[..., None] * math.sqrt(width)
        hidden = hidden + self.neighbours(hidden.mT).mT.relu()
        positions = torch.arange(input_ids.shape[1], device=hidden.device)[:, None]
        angles = positions / 1000 ** torch.linspace(0, 1, width // 2, device=hidden.device)
        hidden = hidden + torch.cat([angles.sin(), angles.cos()], dim=1)
        return self.layers(hidden, src_key_padding_mask=attention_mask == 0)
