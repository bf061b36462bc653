"""Given to mypy --strict by `./dev check-wheel`. Each ignored line must be an error."""

from pathlib import Path

import numpy as np
import stoker as sk

train: sk.Pipeline = (
    sk.read_folder(Path("train"))
    .decode_image(mode="rgb")
    .resize(shorter={"uniform": [256, 480]})
    .random_crop((224, 224))
    .map(np.sort, shape="same", axis=0)
    .normalize(mean=(0.5, 0.5, 0.5), std=0.2)
)
for batch in sk.Loader(sk.concat([train, train]), batch_size=8, last="drop"):
    print(batch["image"])

train.resise(size=3)  # type: ignore[attr-defined]
train.resize(sise=3)  # type: ignore[call-arg]
train.flip(axis="up")  # type: ignore[arg-type]
sk.read_folder()  # type: ignore[call-arg]
sk.Loader(train, last="keep")  # type: ignore[arg-type]
