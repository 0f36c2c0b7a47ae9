"""Training with Accelerate, on any number of ranks. See docs/trainers.md."""

from pathlib import Path

import torch
from accelerate import Accelerator

import batchloom as bl


def fit(
    accelerator: Accelerator,
    model: torch.nn.Module,
    loader: bl.Loader,
    epochs: int,
    folder: Path,
    save_every: int = 500,
    resume: Path | None = None,
) -> None:
    """Train, with checkpoints in `folder`. The loader shards itself, so it is not prepared."""
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), lr=1e-3))
    accelerator.register_for_checkpointing(loader)
    if resume:
        accelerator.load_state(resume)
    model.train()
    start = loader.state_dict()
    step = start["epoch"] * len(loader) + start["steps"]
    for _ in range(start["epoch"], epochs):
        for batch in loader:
            accelerator.backward(model(**batch.to(accelerator.device)).loss)
            optimizer.step()
            optimizer.zero_grad()
            if (step := step + 1) % save_every == 0:
                accelerator.save_state(folder / f"step-{step}")


@torch.no_grad()
def predict(accelerator: Accelerator, model: torch.nn.Module, dev: bl.Dataset) -> bl.Predictions:
    """Each rank runs its share of the rows, and all ranks get every prediction."""
    model.eval()
    predictions = bl.Predictions(dev)
    for batch in bl.Loader(dev, max_tokens=8192):
        predictions.add(batch, model(**batch.to(accelerator.device)).logits)
    return predictions.gather()
