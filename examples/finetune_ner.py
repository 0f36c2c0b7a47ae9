"""Fine-tune a pretrained encoder for named entities with the stock Trainer, and print its F1.

python examples/finetune_ner.py wnut17-train.conll wnut17-dev.conll wnut17-test.conll
"""

import argparse
import tempfile

import torch
import transformers

import batchloom as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train")
parser.add_argument("held_out", nargs="+", help="the files to score")
parser.add_argument("--model", default="distilbert/distilbert-base-uncased", help="name or folder")
parser.add_argument("--field", default="tag", help="the field that has the entities")
parser.add_argument("--epochs", type=float, default=5)
parser.add_argument("--learning-rate", type=float, default=5e-5)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--save", help="a folder for the fine-tuned model")
args = parser.parse_args()

tokenizer = bl.Tokenizer.load(args.model)
corpus = bl.read(args.train)
labels = bl.Labels.fit(corpus, args.field)
train = bl.Dataset(corpus, tokenizer, labels)
held_out = {path: bl.Dataset(path, tokenizer, labels) for path in args.held_out}

transformers.set_seed(args.seed)
model = transformers.AutoModelForTokenClassification.from_pretrained(
    args.model, id2label=labels.id2label, label2id=labels.label2id, ignore_mismatched_sizes=True
)
with tempfile.TemporaryDirectory() as scratch:
    options = transformers.TrainingArguments(
        scratch,
        num_train_epochs=args.epochs,
        learning_rate=args.learning_rate,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=64,
        dataloader_pin_memory=torch.cuda.is_available(),
        save_strategy="no",
        report_to="none",
        seed=args.seed,
    )
    trainer = transformers.Trainer(model, options, train_dataset=train, data_collator=train.collate)
    trainer.train()
    for path, dataset in held_out.items():
        score = bl.Predictions.from_output(dataset, trainer.predict(dataset)).score()["labels"]
        shown = ", ".join(f"{name} {score[name]:.4f}" for name in ("precision", "recall", "f1"))
        trainer.accelerator.print(f"{path}: {shown}")

if args.save and trainer.is_world_process_zero():
    model.save_pretrained(args.save)
    tokenizer.save(args.save)
