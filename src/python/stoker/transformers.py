"""transformers' Trainer, whose data sets may be pipelines.

trainer = stoker.transformers.Trainer(model, args, train_dataset=train, eval_dataset=val)
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
import transformers
from accelerate.utils import gather_object, recursively_apply

from ._errors import InvalidError
from ._fields import OWN_FIELDS
from ._pipeline import Pipeline
from .torch import DataLoader

__all__ = ["Trainer"]

_MODEL_NAMES = {"image": "pixel_values", "label": "labels"}
# A batch's key for how many of its rows count. The model never sees it.
_ROWS = "stoker_rows"


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """Takes a pipeline wherever transformers' Trainer takes a data set, and is otherwise the same.

    The field `image` reaches the model as `pixel_values`, and `label` as `labels`. Filler rows
    reach neither the loss nor the metrics.

    Other fields keep their names, and those that the model does not take are left out unless
    `remove_unused_columns` is off. No `data_collator` is needed, and one that is given gets a list
    of samples. Predictions are in the data set's order, so `predict` refuses batch_by_size() and
    bucket_by_aspect(); with those, `compute_metrics` gets the rows as they were batched. The order
    of training follows `data_seed`, or else `seed`, and `dataloader_num_workers` is the number of
    threads.
    `dataloader_drop_last` applies only to training.

    Args:
        loader_options: Options of stoker.Loader for every pipeline, such as on_error or threads.
    """

    def __init__(
        self, *values: Any, loader_options: Mapping[str, Any] | None = None, **keywords: Any
    ) -> None:
        self.loader_options = dict(loader_options or {})
        self._loaders: dict[str, tuple[Pipeline, dict[str, Any], Any]] = {}
        self._rows: int | None = None
        super().__init__(*values, **keywords)
        # The default for a feature extractor or tokenizer pads, which a pipeline does for itself.
        self._has_own_collator = (
            len(values) > 2 and values[2] is not None or keywords.get("data_collator") is not None
        )
        self._first_collator = self.data_collator
        # Not a method, which a subclass with a loss of its own would replace.
        self.compute_loss: Any = functools.partial(self._weighed_loss, self.compute_loss)

    def _validate_args(self) -> None:
        """A pipeline has no length until it is opened. Training checks again that there is one."""
        given: Any = self.train_dataset
        if isinstance(given, Pipeline):
            self.train_dataset: Any = None
        try:
            super()._validate_args()
        finally:
            self.train_dataset = given

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Pipeline):
            return super().get_train_dataloader()
        order = self.args.train_sampling_strategy
        if order not in ("random", "sequential"):
            raise InvalidError(
                f'train_sampling_strategy="{order}" is not for pipelines; use bucket_by_length()'
            )
        return self._prepared(
            "train",
            self.train_dataset,
            batch_size=self._train_batch_size,
            shuffle=order == "random" and not self.train_dataset._stream(),
            drop_last=self.args.dataloader_drop_last,
        )

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        chosen = self.eval_dataset if eval_dataset is None else eval_dataset
        name = "eval"
        if isinstance(chosen, str):
            name, chosen = f"eval {chosen}", self.eval_dataset[chosen]
        if not isinstance(chosen, Pipeline):
            return super().get_eval_dataloader(eval_dataset)
        loader = self._prepared(name, chosen, batch_size=self.args.eval_batch_size)
        # Random steps draw the same in every evaluation, so that their results can be compared.
        loader.set_epoch(0)
        return loader

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not isinstance(test_dataset, Pipeline):
            return super().get_test_dataloader(test_dataset)
        if step := test_dataset._batching_step():
            raise InvalidError(
                f"predictions must be in the data set's order, which {step} changes; leave it out, "
                'or loop over a DataLoader, whose batches name their samples in "index"'
            )
        return self.get_eval_dataloader(test_dataset)

    def _prepared(self, name: str, pipeline: Pipeline, **options: Any) -> Any:
        """Keeps each loader, since opening a large data set for every evaluation takes long."""
        arguments = self.args
        if arguments.world_size > 1 and self.accelerator.dispatch_batches:
            raise InvalidError("dispatch_batches is not for pipelines, which each rank runs itself")
        # A plain loader shows how accelerate deals, whichever way the model is split.
        probe = self.accelerator.prepare(
            torch.utils.data.DataLoader(range(1), arguments.world_size)
        )
        options = {
            "seed": arguments.seed if arguments.data_seed is None else arguments.data_seed,
            "num_workers": arguments.dataloader_num_workers,
            "pin_memory": arguments.dataloader_pin_memory and arguments.device.type == "cuda",
            "rank": getattr(probe.batch_sampler, "process_index", 0),
            "world_size": getattr(probe.batch_sampler, "num_processes", 1),
            **options,
            **self.loader_options,
        }
        kept = self._loaders.get(name)
        if name == "train" or not kept or kept[0] is not pipeline or kept[1] != options:
            loader = DataLoader(pipeline, **options)
            loader.dataset.finish = self._inputs_maker()
            kept = self._loaders[name] = pipeline, options, self.accelerator.prepare(loader)
        return kept[2]

    def _inputs_maker(self) -> Callable[[Any], Any]:
        self._set_signature_columns_if_needed()
        collates = self._has_own_collator or self.data_collator is not self._first_collator
        return functools.partial(
            _model_inputs,
            known={*self._signature_columns, "labels"} - ({"label"} - set(self.label_names)),
            removes=self.args.remove_unused_columns,
            collator=self.data_collator if collates else None,
        )

    def training_step(self, model: Any, inputs: Any, *values: Any, **keywords: Any) -> Any:
        self._rows = inputs.pop(_ROWS, None)
        return super().training_step(model, inputs, *values, **keywords)

    def _prepare_inputs(self, inputs: Any) -> Any:
        """For a subclass whose own steps do not call those here."""
        self._rows = inputs.pop(_ROWS, self._rows)
        return super()._prepare_inputs(inputs)

    def _weighed_loss(self, compute: Callable[..., Any], *values: Any, **keywords: Any) -> Any:
        loss = compute(*values, **keywords)
        # A rank with only filler must still take its part in the step.
        return loss * 0 if self._rows == 0 and isinstance(loss, torch.Tensor) else loss

    def prediction_step(self, model: Any, inputs: Any, *values: Any, **keywords: Any) -> Any:
        self._rows = inputs.pop(_ROWS, None)
        return super().prediction_step(model, inputs, *values, **keywords)

    def evaluation_loop(self, dataloader: Any, *values: Any, **keywords: Any) -> Any:
        if not any(dataloader is kept[2] for kept in self._loaders.values()):
            return super().evaluation_loop(dataloader, *values, **keywords)
        arguments, gathered = self.args, _Gatherer(self, dataloader.dataset.loader.world_size)
        # Each rank's loss is weighed by its rows, so it must be the mean of those rows alone.
        averages = arguments.average_tokens_across_devices
        arguments.average_tokens_across_devices, self.gather_function = False, gathered
        try:
            return super().evaluation_loop(dataloader, *values, **keywords)
        finally:
            arguments.average_tokens_across_devices = averages
            self.gather_function = self.accelerator.gather_for_metrics


class _Gatherer:
    """Gives the rows that count from all ranks, in the order of the data set."""

    def __init__(self, trainer: Trainer, world_size: int) -> None:
        self._trainer, self._accelerator = trainer, trainer.accelerator
        self._is_shared = trainer.args.world_size > 1
        # Neighbours that split one model have the same rows.
        self._repeats = self._accelerator.process_index % (trainer.args.world_size // world_size)

    def __call__(self, value: Any) -> Any:
        rows = 0 if self._repeats else self._trainer._rows or 0
        if isinstance(value, torch.Tensor):
            # The loss comes repeated for a whole batch.
            return self._gather(value, rows) if self._is_shared else value[:rows]
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            # A dict for each row, as a detector's targets are.
            return gather_object(value[:rows]) if self._is_shared else value[:rows]
        return recursively_apply(self._gather, value, rows)

    def _gather(self, value: Any, rows: int) -> Any:
        gather, size = self._accelerator.gather, self._trainer.args.eval_batch_size
        if value.ndim == 0:
            return gather(value)
        if not self._is_shared:
            return value if rows else value[:0]
        if len(value) not in (size, self._trainer._rows or 1):
            raise InvalidError(
                f"a result of shape {list(value.shape)} has no row for each sample, so it cannot "
                "be gathered; leave it out with ignore_keys or preprocess_logits_for_metrics"
            )
        shapes = gather(torch.tensor([[rows, *value.shape[1:]]], device=value.device))
        if (shapes[:, 1:] != shapes[0, 1:]).any():
            raise InvalidError(
                f"a result's rows have the shapes {shapes[:, 1:].tolist()} on the ranks, so it "
                "cannot be gathered; give it one shape with preprocess_logits_for_metrics"
            )
        # Under batch_by_size, eval_batch_size is only a bound, and may be far too much memory.
        counts = shapes[:, :1]
        most = max(1, int(counts.max()))
        padded = value.new_zeros((most, *value.shape[1:]))
        padded[:rows] = value[:rows]
        return gather(padded)[(torch.arange(most, device=value.device) < counts).flatten()]


def _model_inputs(
    batch: dict[str, Any], known: set[str], removes: bool, collator: Callable[[Any], Any] | None
) -> Any:
    """A model's loss is a mean over all rows, so filler goes, but for one row if it is all."""
    valid = batch["valid"].cpu()
    rows = valid.nonzero().flatten().tolist()
    kept = rows or [0]
    inputs = {}
    for field, column in batch.items():
        name = _MODEL_NAMES.get(field, field)
        if name in batch or field in known:
            name = field
        if name not in known and (removes or field in OWN_FIELDS):
            continue
        if len(kept) == len(valid):
            inputs[name] = column
        else:
            is_list = isinstance(column, list)
            inputs[name] = [column[row] for row in kept] if is_list else column[kept]
    if not inputs:
        raise InvalidError(
            f"the model takes none of the fields {', '.join(batch)}; rename() them as it wants"
        )
    if collator:
        inputs = collator([dict(zip(inputs, row)) for row in zip(*inputs.values())])
    return {**inputs, _ROWS: len(rows)}
