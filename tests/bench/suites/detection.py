"""Times the recipe coco-detection against DALI and torchvision, on boxes drawn over some photos.

All three decode exactly, crop by overlap, resize with antialiasing, flip, jitter four aspects of
colour, normalise to float32 CHW, and match the boxes to the 8732 anchors of SSD300.
"""

import argparse
import itertools
import json
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measure
from peers import MEAN, STD, WARM_UP_SECONDS, samples_per_second

SIDE, ANCHORS = 300, 8732
OBJECTS = 7  # A picture of COCO has about so many on average.
JITTER = {"brightness": 0.125, "contrast": 0.5, "saturation": 0.5, "hue": 0.05}
PEERS = {
    "dali": "DALI, decoding only the crop",
    "torchvision-tensor": "torchvision, tensors",
    "torchvision-pillow": "torchvision, Pillow",
}


def write_annotations(photos: Path, path: Path) -> None:
    from PIL import Image

    draw = random.Random(0)
    files = sorted(p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{photos} has no JPEG files")
    (path.parent / "images").symlink_to(photos.resolve())
    images, objects = [], []
    for number, file in enumerate(files):
        width, height = Image.open(file).size
        name = str(file.relative_to(photos))
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for _ in range(draw.randint(1, 2 * OBJECTS - 1)):
            size = [extent * (0.05 + 0.75 * draw.random() ** 2) for extent in (width, height)]
            box = [draw.uniform(0, width - size[0]), draw.uniform(0, height - size[1]), *size]
            label = draw.randint(1, 80)
            objects.append(
                {"id": len(objects), "image_id": number, "category_id": label, "bbox": box}
            )
    categories = [{"id": label, "name": str(label)} for label in range(1, 81)]
    path.write_text(
        json.dumps({"images": images, "annotations": objects, "categories": categories})
    )


def default_boxes() -> Any:
    import torch
    from torchvision.models.detection import anchor_utils, image_list

    generator = anchor_utils.DefaultBoxGenerator(
        [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        scales=[0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
        steps=[8, 16, 32, 64, 100, 300],
    )
    images = image_list.ImageList(torch.zeros(1, 3, SIDE, SIDE), [(SIDE, SIDE)])
    return generator(images, [torch.zeros(1, 1, n, n) for n in (38, 19, 10, 5, 3, 1)])[0]


def dali_batches(options: argparse.Namespace) -> Iterator[Any]:
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import Pipeline, fn, types

    def around(middle: float, reach: float) -> Any:
        return fn.random.uniform(range=(middle - reach, middle + reach))

    pipeline = Pipeline(options.batch_size, options.threads, device_id=None, seed=0)
    with pipeline:
        data, boxes, labels = fn.readers.coco(
            file_root=str(options.source.parent / "images"),
            annotations_file=str(options.source),
            ltrb=True,
            ratio=True,
            random_shuffle=True,
        )
        start, size, boxes, labels = fn.random_bbox_crop(
            boxes,
            labels,
            aspect_ratio=(0.5, 2),
            thresholds=(0, 0.1, 0.3, 0.5, 0.7, 0.9),
            scaling=(0.3, 1),
            bbox_layout="xyXY",
            all_boxes_above_threshold=False,
            allow_no_crop=True,
            num_attempts=40,
        )
        images = fn.resize(fn.decoders.image_slice(data, start, size), size=(SIDE, SIDE))
        images = fn.color_twist(
            images,
            hue=around(0, 360 * JITTER["hue"]),
            **{name: around(1, JITTER[name]) for name in ("brightness", "contrast", "saturation")},
        )
        mirror = fn.random.coin_flip()
        images = fn.crop_mirror_normalize(
            images,
            mirror=mirror,
            mean=[255 * value for value in MEAN],
            std=[255 * value for value in STD],
            dtype=types.FLOAT,
            output_layout="CHW",
        )
        targets = fn.box_encoder(
            fn.bb_flip(boxes, ltrb=True, horizontal=mirror),
            labels,
            anchors=(default_boxes() / SIDE).ravel().tolist(),
            offset=True,
            stds=(0.1, 0.1, 0.2, 0.2),
        )
        pipeline.set_outputs(images, *targets)
    pipeline.build()
    while True:
        images, offsets, _ = pipeline.run()
        assert (images[0].shape(), offsets[0].shape()) == ([3, SIDE, SIDE], [ANCHORS, 4])
        yield images


class TorchvisionSamples:
    def __init__(self, path: Path, as_tensors: bool) -> None:
        import torch
        from torchvision.transforms import v2

        document = json.loads(path.read_text())
        self.files = [path.parent / "images" / image["file_name"] for image in document["images"]]
        self.objects: list[list[Any]] = [[] for _ in self.files]
        for each in document["annotations"]:
            x, y, width, height = each["bbox"]
            self.objects[each["image_id"]].append(
                [x, y, x + width, y + height, each["category_id"]]
            )
        self.as_tensors, self.anchors = as_tensors, default_boxes()
        geometry = [v2.RandomIoUCrop(), v2.Resize((SIDE, SIDE)), v2.RandomHorizontalFlip()]
        values = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
        self.steps = v2.Compose(
            [*geometry, v2.ColorJitter(**JITTER), *values, v2.SanitizeBoundingBoxes()]
        )

    def __getitem__(self, index: int) -> tuple[Any, Any, Any]:
        import torch
        from PIL import Image
        from torchvision import io, ops, tv_tensors
        from torchvision.models.detection import _utils
        from torchvision.transforms import v2

        if self.as_tensors:
            image = tv_tensors.Image(io.decode_image(self.files[index], io.ImageReadMode.RGB))
        else:
            image = Image.open(self.files[index]).convert("RGB")
        rows, size = torch.tensor(self.objects[index]), v2.functional.get_size(image)
        boxes = tv_tensors.BoundingBoxes(rows[:, :4], format="XYXY", canvas_size=size)
        image, target = self.steps(image, {"boxes": boxes, "labels": rows[:, 4].long()})
        image, boxes = image.as_subclass(torch.Tensor), target["boxes"].as_subclass(torch.Tensor)
        if not len(boxes):
            return image, torch.zeros(ANCHORS, 4), torch.zeros(ANCHORS, dtype=torch.int64)
        matches = _utils.SSDMatcher(0.5)(ops.box_iou(boxes, self.anchors))
        offsets = _utils.BoxCoder((10, 10, 5, 5)).encode_single(boxes[matches], self.anchors)
        return image, offsets, target["labels"][matches] * (matches >= 0)


def torchvision_batches(options: argparse.Namespace) -> Iterator[Any]:
    import torch

    torch.set_num_threads(1)
    data = TorchvisionSamples(options.source, options.peer == "torchvision-tensor")
    # One endless epoch, so that a small folder does not keep draining the workers.
    order = itertools.cycle(torch.randperm(len(data.files)).tolist())
    for images, offsets, _ in torch.utils.data.DataLoader(
        data, options.batch_size, sampler=order, num_workers=options.threads
    ):
        assert (images.shape[1:], offsets.shape[1:]) == ((3, SIDE, SIDE), (ANCHORS, 4))
        yield images


def time_peer(options: argparse.Namespace) -> None:
    batches = (dali_batches if options.peer == "dali" else torchvision_batches)(options)
    next(batches)
    samples_per_second(batches, min(WARM_UP_SECONDS, options.seconds), options.threads)
    rate = samples_per_second(batches, options.seconds, options.threads)
    print(json.dumps({"samples_per_second": rate}))


def compare(options: argparse.Namespace, annotations: Path) -> None:
    settings = measure.Settings(
        options.source, options.threads, options.batch_size, options.seconds, options.rounds
    )
    commands = {"Stoker": settings.stoker("coco-detection", annotations)}
    for peer, name in PEERS.items():
        commands[name] = [
            sys.executable,
            __file__,
            annotations,
            "--peer",
            peer,
            *settings.options(),
        ]
    reports = measure.alternate(commands, options.rounds)
    measure.print_table(
        f"coco-detection, {options.threads} threads, batches of {options.batch_size}",
        ["loader", "images a second", "Stoker is"],
        [
            [name, measure.speed(each), measure.ratio(reports["Stoker"], each)]
            for name, each in reports.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder of JPEG photos")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=4, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        time_peer(options)
        return
    with tempfile.TemporaryDirectory() as folder:
        annotations = Path(folder) / "instances.json"
        write_annotations(options.source, annotations)
        compare(options, annotations)


if __name__ == "__main__":
    main()
