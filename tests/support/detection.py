"""Small data sets in the layouts of YOLO and Pascal VOC."""

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 40, 80


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_picture(path, height=HEIGHT, width=WIDTH, seed=0, **options):
    """Smooth colours, so that a shift of a pixel shows and JPEG keeps them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)
    Image.fromarray(coarse).resize((width, height), Image.BICUBIC).save(path, **options)
    return path


def write_yolo(root, labels, settings="names: [ant, bee, cat, dog]\n"):
    """`labels` has the text of each picture's file, or None where there is to be none."""
    for number, text in enumerate(labels):
        put_picture(root / f"images/train/{number}.png", seed=number)
        if text is not None:
            put(root / f"labels/train/{number}.txt", text)
    return put(root / "data.yaml", "train: images/train\n" + settings)


def voc_object(name, corners, more=""):
    tags = ("xmin", "ymin", "xmax", "ymax")
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, corners))
    return f"<object>\n<name>{name}</name>{more}\n<bndbox>{box}</bndbox>\n</object>\n"


def voc_xml(*objects, height=HEIGHT, width=WIDTH):
    size = f"<size><width>{width}</width><height>{height}</height><depth>3</depth></size>"
    return f"<annotation>\n{size}\n{''.join(objects)}</annotation>\n"


def write_voc(root, files, **splits):
    for number, text in enumerate(files):
        put_picture(root / f"JPEGImages/{number}.jpg", seed=number)
        put(root / f"Annotations/{number}.xml", text)
    for name, numbers in splits.items():
        put(root / f"ImageSets/Main/{name}.txt", "".join(f"{number}\n" for number in numbers))
    return root
