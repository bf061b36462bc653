"""Scores a video classifier on several clips and three crops of each video in a folder."""

import argparse

import numpy as np
import stoker as sk


def model(clips):
    """Stands in for a network, from [N, F, C, H, W] to [N, 2]: is a clip moving, or still?"""
    motion = np.abs(np.diff(clips, axis=1)).mean(axis=(1, 2, 3, 4))
    return np.stack([motion, np.full_like(motion, 0.01)], axis=1)


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--clips", type=int, default=5)
    parser.add_argument("--size", type=int, default=224)
    given = parser.parse_args()

    pipeline = (
        sk.read_folder(given.folder)
        .decode_video(clips=given.clips, frames=16, stride=4, short="loop")
        .resize(shorter=given.size)
        .three_crop(size=given.size)
        .normalize(mean=0.45, std=0.225)
    )
    right = []
    with sk.Loader(pipeline, batch_size=1, outputs=["video", "label"]) as loader:
        for videos, labels in loader:
            scores = softmax(model(videos.reshape(-1, *videos.shape[2:])))
            mean = scores.reshape(*videos.shape[:2], -1).mean(axis=1)
            right.extend(mean.argmax(axis=1) == labels)
    print(f"top-1 accuracy {np.mean(right):.2%} on {len(right)} videos")
