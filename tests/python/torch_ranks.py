"""One rank of a job that takes stoker.torch through each framework; test_ranks.py starts them.

Importing the frameworks takes longer than all the checks, so one job runs them all.
"""

import contextlib
import datetime
import io
import json
import os
import runpy
import sys
import traceback
import warnings
from pathlib import Path

import lightning
import numpy as np
import pytest
import stoker as sk
import stoker.transformers
import torch
import torch.distributed as dist
import torch.distributed.checkpoint
import transformers
from accelerate import Accelerator, DataLoaderConfiguration
from stoker.torch import DataLoader

FOLDER, EXAMPLES = Path(sys.argv[1]), Path(__file__).parents[2] / "examples"
RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
SAMPLES, ROWS = 25, 3
STEPS = -(-SAMPLES // (ROWS * WORLD))
NUMBERS = sk.read_arrays(number=np.arange(SAMPLES))
# Made before the ranks have found each other, as at the top of a script.
EARLY = DataLoader(NUMBERS, ROWS, shuffle=True)


def shuffled(**options):
    return DataLoader(NUMBERS, ROWS, shuffle=True, **options)


def real(batch):
    return batch["number"][batch["valid"]].tolist()


def on_all_ranks(value):
    values = [None] * WORLD
    dist.all_gather_object(values, value)
    return values


def assert_steps(found, first=0, *, epochs=3, seed=0, shuffle=True):
    """All ranks together have had the steps of one process that reads everything."""
    alone = sk.Loader(NUMBERS, ROWS * WORLD, shuffle=shuffle, seed=seed, rank=0, world_size=1)
    expected = [sorted(real(batch)) for _ in range(epochs) for batch in alone]
    assert sorted(sum(expected[:STEPS], [])) == list(range(SAMPLES))
    assert not shuffle or expected[:STEPS] != expected[STEPS : 2 * STEPS]
    together = [sorted(sum(step, [])) for step in zip(*on_all_ranks(found), strict=True)]
    assert together == expected[first:], (together, expected[first:])


def run_epochs(loader, count):
    return [real(batch) for _ in range(count) for batch in loader]


def plain_ddp():
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    seen = []
    for epoch in range(3):
        EARLY.sampler.set_epoch(epoch)
        for batch in EARLY:
            model(batch["number"][:, None].float()).sum().backward()
            seen.append(real(batch))
            if len(seen) == STEPS + 1:
                torch.distributed.checkpoint.save({"data": EARLY}, checkpoint_id=FOLDER / "dcp")
    assert_steps(seen)
    assert len(EARLY) == STEPS
    own = sk.Loader(NUMBERS, ROWS, shuffle=True, rank=RANK, world_size=WORLD)
    assert seen == run_epochs(own, 3)

    resumed = shuffled()
    torch.distributed.checkpoint.load({"data": resumed}, checkpoint_id=FOLDER / "dcp")
    assert run_epochs(resumed, 2) == seen[STEPS + 1 :]


def data_parallel_group():
    mesh = dist.device_mesh.init_device_mesh("cpu", (1, WORLD), mesh_dim_names=("data", "model"))
    for group in (mesh["data"], mesh.get_group("data"), lambda: mesh["data"]):
        assert sum(run_epochs(DataLoader(NUMBERS, ROWS, group=group), 1), []) == [*range(SAMPLES)]
    assert_steps(run_epochs(shuffled(group=mesh["model"]), 3))
    with pytest.raises(sk.InvalidError, match="dealt out in another way"):
        list(Accelerator(cpu=True).prepare(shuffled(rank=0, world_size=WORLD + 1)))


def accelerate_epochs_and_metrics():
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    loader, seen, synced = accelerator.prepare(shuffled()), [], []
    assert len(loader) == STEPS
    for _ in range(3):
        for batch in loader:
            with accelerator.accumulate():
                seen.append(real(batch))
                synced.append(accelerator.sync_gradients)
    assert_steps(seen)
    assert synced == [step % 2 == 0 or step == STEPS for step in range(1, STEPS + 1)] * 3

    for rows in (1, 3, 4, 7, 30):
        loader = accelerator.prepare(DataLoader(NUMBERS, rows, outputs=["number"]))
        gathered = [accelerator.gather_for_metrics(numbers) for (numbers,) in loader]
        assert torch.cat(gathered).tolist() == list(range(SAMPLES))

    stream = sk.read_python(lambda: ({"number": number} for number in range(SAMPLES)))
    assert_steps(run_epochs(accelerator.prepare(DataLoader(stream, ROWS)), 3), shuffle=False)


def accelerate_skips_without_computing():
    computed = []
    watched = NUMBERS.map(lambda number: computed.append(int(number)) or number, input="number")
    accelerator = Accelerator(cpu=True)
    loader = accelerator.prepare(DataLoader(watched, ROWS, shuffle=True, prefetch=1, threads=1))
    loader.set_epoch(1)
    len(loader)
    computed.clear()
    rest = iter(accelerator.skip_first_batches(loader, 1))
    seen = [real(next(rest))]
    assert computed[:ROWS] == seen[0]
    seen += [*map(real, rest), *run_epochs(loader, 1)]
    assert_steps(seen, STEPS + 1)


def accelerate_with_torchdata():
    def start():
        configuration = DataLoaderConfiguration(use_stateful_dataloader=True)
        accelerator, loader = Accelerator(cpu=True, dataloader_config=configuration), shuffled()
        return accelerator, loader, accelerator.prepare(loader)

    (accelerator, own, loader), seen = start(), []
    for _ in range(3):
        for batch in loader:
            seen.append(real(batch))
            accelerator.save_state(FOLDER / f"accelerate-{len(seen)}")
            if len(seen) == 1:
                with pytest.raises(sk.InvalidError, match="reads a batch ahead"):
                    own.state_dict()
    assert_steps(seen)
    for done in (1, STEPS, STEPS + 1, 2 * STEPS - 1, 2 * STEPS):
        accelerator, _, loader = start()
        accelerator.load_state(FOLDER / f"accelerate-{done}")
        assert run_epochs(loader, 3 - done // STEPS) == seen[done:], done
    for done in (1, STEPS, STEPS + 1):  # The last loader is rolled back.
        accelerator.load_state(FOLDER / f"accelerate-{done}")
        assert run_epochs(loader, 3 - done // STEPS) == seen[done:], done


def fabric():
    launcher = lightning.Fabric(accelerator="cpu", devices=WORLD, strategy="ddp")
    launcher.launch()
    loader, seen = launcher.setup_dataloaders(shuffled()), []
    for epoch in range(3):
        for batch in loader:
            seen.append(real(batch))
            launcher.save(FOLDER / f"fabric-{len(seen)}", {"data": loader})
        launcher.save(FOLDER / f"fabric-after-{epoch}", {"data": loader})
    assert_steps(seen)
    places = [(1, 3, 1), (STEPS + 1, 2, STEPS + 1), (STEPS, 3, STEPS), ("after-0", 2, STEPS)]
    for name, epochs, done in places:
        for resumed in (launcher.setup_dataloaders(shuffled()), loader):
            launcher.load(FOLDER / f"fabric-{name}", {"data": resumed})
            assert run_epochs(resumed, epochs) == seen[done:], name
    loader.set_epoch(1)
    assert run_epochs(loader, 2) == seen[STEPS:]


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def train_dataloader(self):
        return shuffled()

    def training_step(self, batch):
        self.seen.append(real(batch))
        return self.weight * batch["number"].sum()

    def validation_step(self, batch):
        total = torch.tensor(float(sum(real(batch))))
        self.log("total", total, reduce_fx="sum", sync_dist=True, batch_size=1)

    def predict_step(self, batch):
        return real(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def lightning_trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    options.setdefault("enable_checkpointing", "callbacks" in options)
    return lightning.Trainer(accelerator="cpu", devices=WORLD, strategy="ddp", **quiet, **options)


def fit(loader=None, checkpoint=None, **options):
    module, trainer = Module(), lightning_trainer(max_epochs=3, **options)
    trainer.fit(module, loader, DataLoader(NUMBERS, ROWS), ckpt_path=checkpoint)
    return module.seen, trainer


def lightning_fits_and_resumes():
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        FOLDER, "{step}", every_n_train_steps=1, save_top_k=-1
    )
    seen, trainer = fit(callbacks=saver)
    assert_steps(seen)
    assert trainer.callback_metrics["total"] == sum(range(SAMPLES))
    for done in (1, STEPS, STEPS + 2):
        assert fit(checkpoint=FOLDER / f"step={done}.ckpt")[0] == seen[done:], done
    limited, _ = fit(limit_train_batches=2, limit_val_batches=0.5)
    assert limited == [seen[epoch * STEPS + step] for epoch in range(3) for step in range(2)]


def lightning_resumes_a_stream():
    def stream():
        numbers = sk.read_python(lambda: ({"number": number} for number in range(SAMPLES)))
        stamped = numbers.sample_epoch().compute(expression="number + 100 * epoch", output="number")
        return DataLoader(stamped, ROWS)

    def fit_stream(checkpoint=None, **options):
        module = Module()
        module.validation_step = None
        lightning_trainer(max_epochs=3, **options).fit(module, stream(), ckpt_path=checkpoint)
        return module.seen

    folder, saver = FOLDER / "stream", lightning.pytorch.callbacks.ModelCheckpoint
    each_step = saver(folder, "{step}", every_n_train_steps=1, save_top_k=-1)
    seen = fit_stream(callbacks=[each_step, saver(folder, "{epoch}", save_top_k=-1)])
    expected = [number + 100 * epoch for epoch in range(3) for number in range(SAMPLES)]
    assert sorted(sum(sum(on_all_ranks(seen), []), [])) == expected
    places = {f"step={done}": done for done in (1, STEPS - 1, STEPS, STEPS + 1)}
    for name, done in (places | {"epoch=0": STEPS, "epoch=1": 2 * STEPS}).items():
        assert fit_stream(folder / f"{name}.ckpt") == seen[done:], name


def lightning_overfits_and_predicts():
    first = [list(range(RANK, 2 * ROWS * WORLD, WORLD))[i : i + ROWS] for i in (0, ROWS)]
    assert fit(overfit_batches=2)[0] == first * 3
    module = Module()
    lightning_trainer(max_epochs=3, overfit_batches=2).fit(module, shuffled())
    assert module.seen == first * 3
    predicted = lightning_trainer().predict(Module(), DataLoader(NUMBERS, ROWS, drop_last=True))
    assert_steps(predicted, epochs=1, shuffle=False)


class Recorder(torch.nn.Module):
    """Its loss for a sample is the sample's number."""

    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(())), []

    def forward(self, pixel_values, labels=None):
        if self.training:
            self.seen.append(labels.tolist())
        logits = pixel_values.float() + 0 * self.weight
        return {"loss": logits.mean(), "logits": logits}


class OwnLoss(stoker.transformers.Trainer):
    def compute_loss(self, model, inputs, **options):
        return model(**inputs)["loss"]


def new_trainer(kind=stoker.transformers.Trainer, **options):
    samples = sk.read_arrays(image=np.arange(SAMPLES)[:, None], label=np.arange(SAMPLES))
    arguments = transformers.TrainingArguments(
        FOLDER / "trainer",
        use_cpu=True,
        seed=7,
        num_train_epochs=3,
        per_device_train_batch_size=ROWS,
        disable_tqdm=True,
        **options,
    )
    return kind(
        Recorder(),
        arguments,
        train_dataset=samples,
        eval_dataset=samples,
        compute_metrics=lambda results: {"rows": len(results.label_ids)},
    )


def trainer_trains_and_resumes():
    # On several CPU ranks, transformers loads any optimizer to "cpu:0", which torch does not know.
    torch.serialization.register_package(
        0, lambda _: None, lambda storage, place: storage if place == "cpu:0" else None
    )
    options = {"gradient_accumulation_steps": 2, "save_steps": 1}
    trainer = new_trainer(eval_strategy="epoch", **options)
    trainer.train()
    seen, updates = trainer.model.seen, -(-STEPS // 2)
    # A rank that has only filler runs one row, at no weight.
    idle = RANK >= SAMPLES % (ROWS * WORLD) > 0 and SAMPLES % (ROWS * WORLD) < WORLD
    counted = [[] if idle and step % STEPS == STEPS - 1 else x for step, x in enumerate(seen)]
    assert_steps(counted, seed=7)
    for update, done in ((1, 2), (updates, STEPS), (updates + 1, STEPS + 2)):
        resumed = new_trainer(save_strategy="no", gradient_accumulation_steps=2)
        resumed.train(str(FOLDER / f"trainer/checkpoint-{update}"))
        assert resumed.model.seen == seen[done:], update
    for rows, weight in ((0, 0), (1, 5)):
        inputs = {"pixel_values": torch.tensor([[5]]), "labels": torch.tensor([5])}
        for each in (trainer, new_trainer(OwnLoss)):
            each.current_gradient_accumulation_steps = 1
            assert each.training_step(each.model, inputs | {"stoker_rows": rows}) == weight


def trainer_evaluates_exactly():
    for rows in (1, 4, 7, 30):
        trainer = new_trainer(per_device_eval_batch_size=rows)
        metrics = trainer.evaluate()
        assert metrics["eval_rows"] == SAMPLES
        assert metrics["eval_loss"] == pytest.approx(np.arange(SAMPLES).mean())
        results = trainer.predict(trainer.eval_dataset)
        assert results.predictions[:, 0].tolist() == results.label_ids.tolist() == [*range(SAMPLES)]

    trainer = new_trainer(per_device_eval_batch_size=4, remove_unused_columns=False)
    trainer.data_collator = lambda samples: {
        name: torch.stack([sample[name] * 2 for sample in samples]) for name in samples[0]
    }
    assert trainer.predict(trainer.eval_dataset).predictions[:, 0].tolist() == [*range(0, 50, 2)]

    def spoil_four(label):
        if label == 4:
            raise ValueError("a bad sample")
        return label

    for policy in ("skip", "replace"):
        trainer = new_trainer(per_device_eval_batch_size=4)
        trainer.loader_options["on_error"] = policy
        results = trainer.predict(trainer.eval_dataset.map(spoil_four, input="label"))
        assert results.label_ids.tolist() == [number for number in range(SAMPLES) if number != 4]


def batches_by_size():
    sized = NUMBERS.batch_by_size(field="number", limit=40)
    own = sk.Loader(sized, 8, shuffle=True, rank=RANK, world_size=WORLD)
    expected, steps = run_epochs(own, 3), len(own)
    assert sorted(sum(sum(on_all_ranks(expected[:steps]), []), [])) == list(range(SAMPLES))
    assert len(set(map(len, expected))) > 1

    def new():
        return DataLoader(sized, 8, shuffle=True)

    assert run_epochs(new(), 3) == expected
    accelerator = Accelerator(cpu=True)
    loader = accelerator.prepare(new())
    assert len(loader) == steps and run_epochs(loader, 3) == expected
    loader.set_epoch(1)
    assert (
        run_epochs(accelerator.skip_first_batches(loader, 2), 1) == expected[steps + 2 : 2 * steps]
    )
    loader = accelerator.prepare(new())
    gathered = [accelerator.gather_for_metrics(real(batch), True) for batch in loader]
    assert sorted(sum(gathered, [])) == list(range(SAMPLES))
    for rows in (2, 3, 8):
        loader = accelerator.prepare(DataLoader(sized, rows))
        for _ in range(2):
            gathered = [accelerator.gather_for_metrics(each["number"].tolist()) for each in loader]
            assert sorted(sum(gathered, [])) == list(range(SAMPLES))

    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        FOLDER / "sized", "{step}", every_n_train_steps=1, save_top_k=-1
    )

    def fit_sized(checkpoint=None, **options):
        module = Module()
        module.validation_step = None
        lightning_trainer(max_epochs=3, **options).fit(module, new(), ckpt_path=checkpoint)
        return module.seen

    assert fit_sized(callbacks=saver) == expected
    assert fit_sized(FOLDER / "sized" / "step=2.ckpt") == expected[2:]

    trainer = new_trainer(per_device_eval_batch_size=8, save_strategy="no")
    trainer.train_dataset = trainer.eval_dataset.batch_by_size(field="label", limit=40)
    with pytest.raises(sk.InvalidError, match="order, which batch_by_size changes"):
        trainer.predict(trainer.train_dataset)
    metrics = trainer.evaluate(trainer.train_dataset)
    assert metrics["eval_rows"] == SAMPLES
    assert metrics["eval_loss"] == pytest.approx(np.arange(SAMPLES).mean())
    pictures = [np.zeros((4, 4 + number, 3), np.uint8) for number in range(WORLD)]
    shaped = sk.read_arrays(image=pictures, label=np.arange(WORLD))
    with pytest.raises(sk.InvalidError, match="shapes .* on the ranks"):
        trainer.evaluate(shaped.bucket_by_aspect(sizes=[each.shape[:2] for each in pictures]))
    trainer.train()
    assert set(sum(sum(on_all_ranks(trainer.model.seen), []), [])) == set(range(SAMPLES))


def run_example(name, *arguments):
    sys.argv = [name, *map(str, arguments)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return printed.getvalue()


def examples():
    photos = FOLDER / "photos"
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 16, "patch_size": 8}
    config = transformers.ViTConfig(num_hidden_layers=1, num_attention_heads=1, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(FOLDER / "model")
    dist.barrier()
    for name in ("finetune.py", "finetune_torchvision.py"):
        options = ["--size", 16, "--output_dir", FOLDER / name, "--use_cpu", "--max_steps", 2]
        run_example(name, FOLDER / "model", photos, photos, *options)
        dist.barrier()
        assert json.loads((FOLDER / name / "eval_results.json").read_text())["eval_pictures"] == 11
    for name in ("accelerated.py", "accelerated_torchvision.py"):
        printed = run_example(name, photos, photos, "--size", 40, "--epochs", 1, "--batch-size", 6)
        assert RANK or printed.endswith("of 11 right\n")
    assert "epoch 1: " in run_example("aspect_buckets.py", photos, "--resolution", 32)


def main():
    warnings.simplefilter("ignore")
    dist.init_process_group(
        "gloo",
        f"file://{FOLDER}/rendezvous",
        datetime.timedelta(seconds=120),
        rank=RANK,
        world_size=WORLD,
    )
    for name in sys.argv[2:]:
        try:
            globals()[name]()
        except BaseException:
            # The others would wait for this rank.
            traceback.print_exc()
            os._exit(1)
        (FOLDER / f"{name}.{RANK}").touch()
    dist.barrier()


main()
