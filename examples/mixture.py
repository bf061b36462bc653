"""Trains on two folders of photos, with a growing share of the second, and prints what came."""

import argparse
from collections import Counter

import stoker as sk

SHARES_OF_CURATED = [0.25, 0.5, 0.75]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("web", help="a folder that has a folder for each class")
    parser.add_argument("curated", help="another")
    parser.add_argument("--samples", type=int, default=64, help="in an epoch")
    given = parser.parse_args()

    parts = [sk.read_folder(root).split("train", by="key") for root in (given.web, given.curated)]
    state = None
    for share in SHARES_OF_CURATED:
        pipeline = (
            sk.mix(parts, weights=[1 - share, share], samples=given.samples)
            .decode_image()
            .random_resized_crop(size=224)
        )
        with sk.Loader(pipeline, batch_size=32, shuffle=True) as loader:
            # With the state, each folder goes on with the photos that have not had their turn.
            if state:
                loader.load_state_dict(state)
            seen = Counter(part for batch in loader for part in batch["part"].tolist())
            state = loader.state_dict()
        print(f"epoch {state['epoch']}: {seen[0]} from {given.web}, {seen[1]} from {given.curated}")
