"""Fine-tunes an image classifier with transformers' Trainer.

python finetune_torchvision.py MODEL train/ val/ --output_dir run --num_train_epochs 3
"""

import argparse

import torch
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from transformers import (
    AutoModelForImageClassification,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
)


def make_data_sets(train_folder, val_folder, size):
    last = [T.ToTensor(), T.Normalize([0.5] * 3, [0.5] * 3)]
    crop, flip = T.RandomResizedCrop(size), T.RandomHorizontalFlip()
    train = ImageFolder(train_folder, T.Compose([crop, flip, *last]))
    val = ImageFolder(val_folder, T.Compose([T.Resize(size), T.CenterCrop(size), *last]))
    return train, val, train.classes


def collate(samples):
    return dict(zip(("pixel_values", "labels"), torch.utils.data.default_collate(samples)))


def score(results):
    right = results.predictions.argmax(1) == results.label_ids
    return {"accuracy": right.mean(), "pictures": len(right)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "train", "val"):
        parser.add_argument(name)
    parser.add_argument("--size", type=int, default=224)
    settings, others = parser.parse_known_args()
    (arguments,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses(others)

    train, val, classes = make_data_sets(settings.train, settings.val, settings.size)
    model = AutoModelForImageClassification.from_pretrained(
        settings.model, id2label=dict(enumerate(classes)), ignore_mismatched_sizes=True
    )
    trainer = Trainer(
        model,
        arguments,
        train_dataset=train,
        eval_dataset=val,
        compute_metrics=score,
        data_collator=collate,
    )
    trainer.train(arguments.resume_from_checkpoint)
    trainer.save_model()
    trainer.save_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
