"""The pipelines and options whose results a release records. Paths are inside its folder."""

from baselines.sample_data import HEIGHT, WIDTH


def op(operator, /, **arguments):
    return {"op": operator} | arguments


def repeated(count):
    """Two samples, again and again, as draws depend on the position alone."""
    return op("reorder", indices=[0, 1] * (count // 2))


def array(name, **arguments):
    return op("read_numpy", path=f"data/{name}.npy", rows=True, **arguments)


FOLDER = op("read_folder", root="data/photos")
NUMBERS = array("numbers")
COCO = op("read_coco", annotations="data/coco.json", root="data/photos")
MASKS = op("read_masks", root="data", images="photos", masks="masks")
MANIFEST = op("read_manifest", path="data/manifest.csv")
DECODE = op("decode_image")

# A state is saved for each of these, as every reader and sampler has a fingerprint of its own.
SOURCES = {
    "read_folder": [FOLDER],
    "read_list": [op("read_list", path="data/list.txt")],
    "read_glob": [op("read_glob", patterns="data/photos/*/*.png")],
    "read_manifest": [MANIFEST],
    "read_kaldi": [op("read_kaldi", path="data/kaldi", root="data")],
    "read_lhotse": [op("read_lhotse", path="data/cuts.jsonl", root="data")],
    "read_coco": [COCO],
    "read_masks": [MASKS],
    "read_yolo": [op("read_yolo", path="data/detection")],
    "read_voc": [op("read_voc", root="data/detection")],
    "read_numpy": [array("sounds"), repeated(6)],
    "read_clips": [op("read_clips", root="data/videos", length=2)],
    "read_recordio": [op("read_recordio", paths="data/names.rec")],
    "read_webdataset": [op("read_webdataset", paths="packs/webdataset")],
    "read_tfrecord": [op("read_tfrecord", paths="packs/tfrecord")],
    "read_lmdb": [op("read_lmdb", path="packs/lmdb-caffe")],
    "read_leveldb": [op("read_leveldb", path="packs/leveldb-caffe2")],
    "read_parquet": [op("read_parquet", paths="data/rows.parquet")],
    "read_arrow": [op("read_arrow", paths="data/saved")],
    "concat": [op("concat", pipelines=[[FOLDER, op("subset", step=2)], [MANIFEST]])],
    "mix": [op("mix", pipelines=[[FOLDER, op("subset", step=2)], [MANIFEST]], weights=[2, 1])],
    "filter": [FOLDER, op("filter", expression="label != 1")],
    "split-by-key": [FOLDER, op("split", part="train", validation_fraction=0.3, by="key")],
    "subset": [FOLDER, op("subset", indices=[8, 1, 1, 5, 2])],
    "split": [FOLDER, op("split", part="train", validation_fraction=0.3, seed=4)],
    "split-stratified": [
        FOLDER,
        op("split", part="validation", validation_fraction=0.5, stratify=True),
    ],
    "block_shuffle": [NUMBERS, op("subset", stop=45), op("block_shuffle", block_size=4, blocks=3)],
    "bucket_by_length": [MANIFEST, op("bucket_by_length", batch_size=2, buckets=2)],
    "batch_by_size": [MANIFEST, op("batch_by_size", limit=20)],
    "reorder": [FOLDER, op("reorder", indices=[3, 1, 4, 1, 5, 0, 2, 6], samples=4)],
    "weighted": [FOLDER, op("weighted", weights=[1, 2, 0, 4, 5, 0.5, 7, 8, 9], samples=40)],
    "weighted-classes": [FOLDER, op("weighted", class_weights=[1, 3, 9], samples=40)],
    "balance": [FOLDER, op("balance")],
    "balance-samples": [FOLDER, op("balance", samples=20)],
    "repeated_augment": [FOLDER, op("repeated_augment")],
}
SOURCE_OPTIONS = "--shuffle --seed 11 --epoch 3 --batch-size 2"

BROKEN = [op("read_list", path="data/broken.txt")]
ORDERS = {
    "defaults": ([NUMBERS], ""),
    **{
        f"shuffle-{count}": ([NUMBERS, op("subset", stop=count)], "--shuffle --epochs 2 -b 300")
        for count in (2, 17, 256, 257)
    },
    "shuffle-huge": (
        [NUMBERS, op("weighted", weights=[1] * 300, samples=10**12)],
        "--shuffle --steps 1",
    ),
    "largest-seed": ([FOLDER], f"--shuffle --seed {2**64 - 1} --epoch {2**32 - 2}"),
    **{
        f"{last}-rank-{rank}": (
            [NUMBERS, op("subset", stop=22)],
            f"--shuffle --seed 5 -b 3 --last {last} --rank {rank} --world-size 3",
        )
        for last in ("partial", "drop", "pad")
        for rank in range(3)
    },
    "skip": (BROKEN, "--shuffle -b 4 --on-error skip"),
    "replace": (BROKEN, "--shuffle -b 4 --on-error replace"),
}

PICTURES = [FOLDER, repeated(16), DECODE]
MANY = [FOLDER, repeated(120), DECODE, op("crop", top=0, left=0, height=HEIGHT, width=WIDTH)]
FLOATS = [*PICTURES, op("cast", dtype="float32", scale=True)]
BATCH = [FOLDER, DECODE, op("center_crop", size=12)]
OBJECTS = [COCO | {"masks": True}, DECODE]
SEGMENTED = [MASKS, DECODE, op("decode_image", input="mask", output="mask", mode="index")]
SOUNDS = [array("sounds", output="audio", layout="T"), repeated(8)]
VOLUMES = [
    array("volumes", output="image", layout="DHW", labels="data/volume_masks.npy"),
    repeated(8),
    op("reshape", input="label", output="mask", layout="DHW"),
    op("select", fields=["image", "mask"]),
]
CLIPS = [op("read_folder", root="data/frames", frames=True), op("reorder", indices=[0] * 8)]
NOTHING = [NUMBERS, op("subset", stop=8)]
CROP = op("random_crop", size=8)


def field(**arguments):
    return op("random_field", output="drawn", shape=[3], **arguments)


# Each way in which an operator draws has a case: the steps before it, and the step itself.
DRAWS = [
    (PICTURES, op("flip", p=0.5)),
    (PICTURES, op("flip", p=0.5, name="mirror")),
    ([*PICTURES, op("flip", p=0.5)], op("flip", p=0.5, axis="vertical")),
    (PICTURES, op("rot90", k={"uniform": [0, 3]})),
    (PICTURES, op("rot90", k={"choice": [1, 2, 3]})),
    (SOUNDS, op("gain", db={"uniform": [-6, 6]})),
    (SOUNDS, op("gain", db={"normal": [0, 3]})),
    (PICTURES, op("one_of", pipelines=[op("invert"), CROP, []], weights=[1, 3, 2], p=0.8)),
    (PICTURES, op("views", pipelines=[CROP, CROP], outputs=["query", "key"])),
    ([], op("concat", pipelines=[[FOLDER, DECODE, CROP]] * 2)),
    (PICTURES, CROP),
    (PICTURES, op("random_crop", size=18, padding=1, pad_if_needed=True)),
    (PICTURES, op("random_resized_crop", size=8)),
    ([FOLDER, DECODE], op("bucket_by_aspect", sizes=[[4, 12], [12, 4]], crop="random")),
    (PICTURES, op("random_resized_crop", size=8, scale=[0.9, 1], ratio=[1.3, 2])),
    (PICTURES, op("random_zoom_out")),
    (PICTURES, op("perspective")),
    (PICTURES, op("elastic", alpha=20, sigma=2)),
    (OBJECTS, op("random_iou_crop")),
    (OBJECTS, op("random_crop_around", size=9, boxes="boxes", foreground=0.7)),
    *(
        (SEGMENTED, op("random_crop_around", size=9, mask="mask", pick=pick))
        for pick in ("pixel", "class", "object")
    ),
    ([*OBJECTS, op("flip", p=0.5)], op("mosaic", size=[24, 30])),
    (OBJECTS, op("paste", height=7, width=9)),
    (OBJECTS, op("copy_paste")),
    (PICTURES, op("color_jitter", brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1)),
    (PICTURES, op("color_jitter", contrast=0.4)),
    (PICTURES, op("gaussian_blur", kernel_size=3)),
    *(
        (source, step)
        for source in (PICTURES, FLOATS)
        for step in (
            op("gaussian_noise"),
            op("shot_noise"),
            op("shot_noise", photons=3),
            op("salt_and_pepper_noise"),
            op("salt_and_pepper_noise", per_channel=True),
            op("random_erasing"),
            op("random_erasing", noise=True),
        )
    ),
    *((MANY, op("auto_augment", policy=policy)) for policy in ("imagenet", "cifar10", "svhn")),
    (MANY, op("rand_augment")),
    (MANY, op("trivial_augment")),
    (MANY, op("timm_rand_augment")),
    (MANY, op("timm_rand_augment", config="rand-m9-mstd101-tweights")),
    (PICTURES, op("random_resized_crop", size=8, filter="random")),
    (PICTURES, op("sample_epoch")),
    (BATCH, op("mixup", num_classes=3)),
    (BATCH, op("mixup", num_classes=3, alpha=0.2)),
    (BATCH, op("cutmix", num_classes=3)),
    *(
        (
            [NUMBERS | {"labels": "data/numbers.npy"}],
            op("permute_batch", input="label", origin_output="origin", **way),
        )
        for way in ({}, {"repeats": True}, {"fixed_points": False})
    ),
    (NOTHING, field(uniform=[-1, 3])),
    (NOTHING, field(uniform=[-5, 1000], dtype="int64")),
    (NOTHING, field(normal=[1, 2])),
    (NOTHING, field(choice=[2, 3, 5])),
    (NOTHING, field(choice=[2, 3, 5], weights=[1, 2, 4])),
    (NOTHING, field(bernoulli=0.3)),
    (NOTHING, field(beta=[0.4, 3])),
    (VOLUMES, op("flip_volume", depth=0.5, vertical=0.5, horizontal=0.5)),
    (VOLUMES, op("random_crop_volume", size=4)),
    (VOLUMES, op("random_crop_volume", size=[4, 9, 4], pad_if_needed=True)),
    *(
        (VOLUMES, op("foreground_crop_volume", size=3, foreground=0.7, pick=pick))
        for pick in ("voxel", "object")
    ),
    (VOLUMES, op("affine_volume", depth_angle=20, scale=1.3, rotate_p=0.5, scale_p=0.5)),
    *(
        ([*VOLUMES, op("cast", dtype="float32")], op(f"{change}_volume", channel_p=0.7))
        for change in ("noise", "blur", "brightness", "contrast", "gamma", "low_resolution")
    ),
    ([], array("volumes", crop=[2, 3, 4], crop_at="random")),
    (SOUNDS, op("random_crop_audio", size=50)),
    (SOUNDS, op("add_noise", snr=10)),
    (
        [*SOUNDS, op("slice", input="audio", output="hum", stop=70)],
        op("add_noise", level=0.2, noise="hum"),
    ),
    *(
        (
            [*SOUNDS, op("reshape", input="audio", shape=[8, 30], layout="FT")],
            op("spec_augment", time_mask_param=8, freq_mask_param=3, time_warp=warp),
        )
        for warp in (0, 5)
    ),
    (CLIPS, op("decode_video", frames=3, stride=2, sampling="random")),
    (CLIPS, op("decode_video", frames=3, sampling="segments")),
    ([*CLIPS, op("decode_video", frames=3)], op("gaussian_noise")),
]
DRAW_OPTIONS = "--seed 7 --epoch 2 --batch-size 120"

# One file with each kind of value that the format has.
SAVED_PIPELINE = [
    op(
        "concat", pipelines=[[FOLDER], [MANIFEST | {"fields": {"data": "image", "label": "label"}}]]
    ),
    op("split", part="train", validation_fraction=1 / 3, stratify=True),
    op("decode_image", orient=False),
    op("random_field", output="side", uniform=[12, 15], dtype="int64", name='größe "1"'),
    op("resize", shorter={"field": "side"}, filter="nearest"),
    op("one_of", pipelines=[op("invert"), [op("equalize"), op("flip", p=0.5)], []]),
    op("brightness", factor={"normal": [1, 0.1]}, p={"choice": [0, 1]}),
    op("views", pipelines=[CROP, op("center_crop", size=[6, 10])], outputs=["query", "key"]),
    op("normalize", input="key", mean=[0.485, 0.456, 0.406], std=1e-1),
]
