"""Adds a step of one's own, compiled with Numba, and draws what it does to a folder of photos."""

import argparse

import stoker as sk


def cut_out(image, rng, side):
    top = rng.integers(0, image.shape[0] - side + 1)
    left = rng.integers(0, image.shape[1] - side + 1)
    image[top : top + side, left : left + side] = 0
    return image


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--output", default="preview.png")
    given = parser.parse_args()

    pipeline = (
        sk.read_folder(given.folder)
        .decode_image()
        .random_resized_crop(size=224)
        .map(cut_out, jit="numba", shape="same", side=64)
    )
    pipeline.preview().save(given.output)
    with sk.Loader(pipeline, batch_size=32) as loader:
        for _ in loader:
            pass
        print(loader.profile(), loader.replay(0), sep="\n\n")
