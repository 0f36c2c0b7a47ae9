"""The recipes in examples/, on one rank and on two, resumed from every checkpoint."""

import functools
import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
import transformers
from helpers import SAMPLE
from rank_support import RANKS, two_ranks

import batchloom as bl

sys.path.insert(0, str(SAMPLE.parent))

on_ranks = two_ranks
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the interface `lo`")

EPOCHS = 3


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Threads only wait for each other on a model this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def dev(sample):
    """More rows than examples, in a number that no batch of two ranks divides."""
    dataset = bl.Dataset(SAMPLE / "dev.conllu", sample.tokenizer, sample.labels, max_words=6)
    assert len(dataset) % 4
    return dataset


def tiny_model(dataset):
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(
        vocab_size=dataset.tokenizer.vocab_size,
        dim=16,
        hidden_dim=16,
        n_layers=1,
        n_heads=1,
        dropout=0,
        attention_dropout=0,
        num_labels=len(dataset.labels.classes),
    )
    return transformers.DistilBertForTokenClassification(config)


def budget(dataset):
    return bl.Loader(dataset, max_tokens=64, shuffle=True, tensors="pt")


# Each recipe trains, with a checkpoint at every step, and returns its scores on dev.


def fit_trainer(trainer, resume):
    trainer.train(resume_from_checkpoint=resume and str(resume))
    return {"accuracy": trainer.evaluate()["eval_accuracy"]}


def training_arguments(folder):
    return transformers.TrainingArguments(
        folder,
        num_train_epochs=EPOCHS,
        learning_rate=1e-2,
        per_device_train_batch_size=4,
        per_device_eval_batch_size=2,
        save_steps=1,
        use_cpu=True,
        disable_tqdm=True,
        report_to="none",
    )


def stock_trainer(model, train, dev, folder, resume):
    import trainer_recipe

    trainer = trainer_recipe.stock_trainer(model, training_arguments(folder), train, dev)
    return fit_trainer(trainer, resume)


def loader_trainer(model, train, dev, folder, resume):
    from trainer_recipe import LoaderTrainer

    options = {"eval_dataset": dev, "compute_metrics": dev.compute_metrics}
    trainer = LoaderTrainer(model, training_arguments(folder), budget(train), **options)
    assert trainer.num_examples(trainer.get_train_dataloader()) == len(train)
    return fit_trainer(trainer, resume)


def accelerate(model, train, dev, folder, resume):
    import accelerate_recipe
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    accelerate_recipe.fit(accelerator, model, budget(train), EPOCHS, folder, 1, resume)
    return accelerate_recipe.predict(accelerator, model, dev).score()["labels"]


def lightning(model, train, dev, folder, resume, loader=None, **when):
    from lightning.pytorch import Trainer, callbacks
    from lightning_recipe import Tagger

    when = when or {"every_n_train_steps": 1}
    trainer = Trainer(
        accelerator="cpu",
        devices=RANKS if torch.distributed.is_initialized() else 1,
        max_epochs=EPOCHS,
        callbacks=callbacks.ModelCheckpoint(folder, "step-{step}", save_top_k=-1, **when),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    tagger = Tagger(model, dev)
    trainer.fit(tagger, loader or budget(train), ckpt_path=resume)
    return trainer.validate(tagger, verbose=False)[0]


def lightning_by_validation(*arguments):
    return lightning(*arguments, save_on_train_epoch_end=False)


def lightning_by_epoch(*arguments):
    return lightning(*arguments, save_on_train_epoch_end=True)


def lightning_stream(model, train, *arguments, **when):
    stream = bl.read(SAMPLE / "train.conllu", stream=True)
    dataset = bl.Dataset(stream, train.tokenizer, train.labels)
    loader = bl.Loader(dataset, 4, shuffle=True, shuffle_buffer=8, tensors="pt")
    return lightning(model, train, *arguments, loader, **when)


def lightning_stream_by_epoch(*arguments):
    return lightning_stream(*arguments, save_on_train_epoch_end=True)


def lightning_stream_by_validation(*arguments):
    return lightning_stream(*arguments, save_on_train_epoch_end=False)


class Run(NamedTuple):
    batches: list  # the row numbers that reached the model in each training step
    weights: dict
    score: dict


def run(recipe, train, dev, folder, resume=None):
    numbers = {tuple(row["input_ids"]): number for number, row in enumerate(train)}
    model, batches = tiny_model(train), []

    def record(model, _, batch):
        if model.training:
            rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
            batches.append([numbers[tuple(ids[mask == 1].tolist())] for ids, mask in rows])

    model.register_forward_pre_hook(record, with_kwargs=True)
    score = recipe(model, train, dev, folder, resume)
    return Run(batches, {key: value.numpy() for key, value in model.state_dict().items()}, score)


def step_of(checkpoint):
    return int(checkpoint.stem.replace("=", "-").rsplit("-")[-1])


def run_and_resume(recipe, train, dev, folder):
    """Check that every checkpoint leads to the same batches and weights as the unbroken run."""
    whole = run(recipe, train, dev, folder / "whole")
    *checkpoints, _ = sorted((folder / "whole").iterdir(), key=step_of)
    assert len(checkpoints) >= EPOCHS - 1
    for checkpoint in checkpoints:
        resumed = run(recipe, train, dev, folder / checkpoint.stem, checkpoint)
        assert resumed.batches == whole.batches[step_of(checkpoint) :], checkpoint.name
        np.testing.assert_equal(resumed.weights, whole.weights, checkpoint.name)
    return whole


def score_alone(weights, dev):
    model, predictions = tiny_model(dev).eval(), bl.Predictions(dev)
    model.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    for batch in bl.Loader(dev, 1, tensors="pt"):
        predictions.add(batch, model(**batch).logits)
    return predictions.score()["labels"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("ranks", [1, RANKS])
@pytest.mark.parametrize(
    "recipe",
    [
        stock_trainer,
        loader_trainer,
        accelerate,
        lightning,
        lightning_by_validation,
        lightning_by_epoch,
        lightning_stream,
        lightning_stream_by_epoch,
        lightning_stream_by_validation,
    ],
)
def test_recipe(recipe, ranks, on_ranks, sample, dev, tmp_path):
    job = recipe, sample, dev, tmp_path
    runs = on_ranks(run_and_resume, *job) if ranks > 1 else [run_and_resume(*job)]

    steps = list(zip(*(rank.batches for rank in runs), strict=True))
    rows = [row for step in steps for batch in step for row in batch]
    epochs = np.reshape(rows, (EPOCHS, len(sample))).tolist()
    assert all(sorted(epoch) == list(range(len(sample))) for epoch in epochs)
    assert len(set(map(tuple, epochs))) == EPOCHS

    for rank in runs:
        np.testing.assert_equal(rank.weights, runs[0].weights)
        assert rank.score == pytest.approx(score_alone(rank.weights, dev))


def rows_through_accelerate(dataset, dispatch, **ranks):
    from accelerate import Accelerator, DataLoaderConfiguration
    from torch.utils.data import DataLoader

    config = DataLoaderConfiguration(dispatch_batches=dispatch)
    loader = bl.Loader(dataset, 4, pad_to=32, extras=["index"], **ranks)
    options = {"batch_size": 1} if dispatch is False else {"batch_size": None}
    batches = DataLoader(loader.as_torch(), **options)
    try:
        prepared = Accelerator(cpu=True, dataloader_config=config).prepare(batches)
        return [row for batch in prepared for row in batch["index"].flatten().tolist()]
    except bl.Error as error:
        return str(error)


@pytest.mark.parametrize("dispatch", [None, False])
def test_accelerate_cannot_shard_twice(on_ranks, sample, dispatch):
    everything = list(range(len(sample)))
    for refusal in on_ranks(rows_through_accelerate, sample, dispatch):
        assert "leave the DataLoader out of accelerator.prepare" in refusal
    unsharded = functools.partial(rows_through_accelerate, rank=0, world_size=1)
    first, second = on_ranks(unsharded, sample, dispatch)
    assert sorted(first + second) == everything
    assert rows_through_accelerate(sample, dispatch) == everything


def test_the_ner_example_learns_its_training_file(sample, tmp_path, monkeypatch, capsys):
    tags = {"DET": "B-phrase", "NOUN": "B-thing"}
    with open(path := tmp_path / "entities.conll", "w") as file:
        for words, upos in zip(*map(sample.corpus.column, ["form", "upos"]), strict=True):
            file.writelines(f"{w}\t{tags.get(u, 'O')}\n" for w, u in zip(words, upos, strict=True))
            file.write("\n")
    tiny_model(sample).save_pretrained(tmp_path / "model")
    sample.tokenizer.save(tmp_path / "model")
    options = "--model", tmp_path / "model", "--epochs", 40, "--learning-rate", 0.02
    arguments = path, path, *options, "--save", tmp_path / "tuned"
    monkeypatch.setattr(sys, "argv", ["finetune_ner.py", *map(str, arguments)])
    runpy.run_path(str(Path(SAMPLE.parent, "finetune_ner.py")))
    assert float(capsys.readouterr().out.split("f1 ")[-1]) > 0.9
    config = transformers.AutoConfig.from_pretrained(tmp_path / "tuned")
    assert config.id2label[0] == "O"
    assert "B-thing" in config.label2id
