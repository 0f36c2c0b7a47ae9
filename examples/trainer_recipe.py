"""Training with `transformers.Trainer`, on any number of ranks. See docs/trainers.md."""

import transformers
from accelerate.data_loader import prepare_data_loader
from torch.utils.data import DataLoader

import batchloom as bl


def stock_trainer(model, args, train: bl.Dataset, dev: bl.Dataset) -> transformers.Trainer:
    """Batches of a fixed size, in the order that the Trainer chooses."""
    return transformers.Trainer(
        model,
        args,
        train_dataset=train,
        eval_dataset=dev,
        data_collator=train.collate,
        compute_metrics=dev.compute_metrics,
    )


class LoaderTrainer(transformers.Trainer):
    """A Trainer that trains on a `Loader`'s batches, such as those of a token budget."""

    def __init__(self, model, args, loader: bl.Loader, **options) -> None:
        super().__init__(model, args, data_collator=loader.data.collate, **options)
        self.loader = loader

    def get_train_dataloader(self) -> DataLoader:
        batches = DataLoader(self.loader.as_torch(), batch_size=None)
        # This wrapper passes on set_epoch, also in a resumed epoch. It must not shard again.
        return prepare_data_loader(batches, num_processes=1, process_index=0)

    def num_examples(self, dataloader: DataLoader) -> int:
        if isinstance(dataloader.dataset, bl.Dataset):
            return len(dataloader.dataset)
        return self.loader.num_examples
