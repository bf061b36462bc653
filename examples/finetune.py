"""Fine-tunes an image classifier with transformers' Trainer.

python finetune.py MODEL train/ val/ --output_dir run --num_train_epochs 3
"""

import argparse

import stoker as sk
from stoker.transformers import Trainer
from transformers import AutoModelForImageClassification, HfArgumentParser, TrainingArguments


def make_data_sets(train_folder, val_folder, size):
    train = sk.read_folder(train_folder).decode_image().random_resized_crop(size=size).flip(p=0.5)
    val = sk.read_folder(val_folder).decode_image().resize(shorter=size).center_crop(size=size)
    train, val = (part.normalize(mean=[0.5] * 3, std=[0.5] * 3) for part in (train, val))
    return train, val, sk.Loader(train, rank="auto").classes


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
    )
    trainer.train(arguments.resume_from_checkpoint)
    trainer.save_model()
    trainer.save_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
