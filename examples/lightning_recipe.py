"""Training with Lightning, on any number of ranks. See docs/trainers.md."""

import lightning
import torch

import batchloom as bl


class Tagger(lightning.LightningModule):
    """Pass a `Loader` to `fit` as it is: Lightning sets its epoch and checkpoints its place."""

    def __init__(self, model: torch.nn.Module, dev: bl.Dataset) -> None:
        super().__init__()
        self.model = model.train()
        self.dev = dev

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=1e-3)

    def training_step(self, batch: bl.Batch) -> torch.Tensor:
        return self.model(**batch).loss

    def val_dataloader(self) -> bl.Loader:
        # On GPUs, DistributedDataParallel rebuilds a batch as a dict, which has no batch.index.
        return bl.Loader(self.dev, max_tokens=8192, extras=["index"])

    def on_validation_epoch_start(self) -> None:
        self.predictions = bl.Predictions(self.dev)

    def validation_step(self, batch: bl.Batch) -> None:
        index = batch.pop("index")
        self.predictions.add(index, self.model(**batch).logits)

    def on_validation_epoch_end(self) -> None:
        if not self.trainer.sanity_checking:  # which sees only the first batches
            self.log_dict(self.predictions.gather().score()["labels"], sync_dist=True)
