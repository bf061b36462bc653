"""The ranks of a host fill one seek index, within its bounds, and it changes no pixel."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support.package import sk

COUNT, RANKS = 24, 4


@pytest.fixture
def photos(tmp_path):
    """A folder of JPEGs, and the crops that Pillow makes of them."""
    (tmp_path / "a").mkdir()
    crops = []
    for number in range(COUNT):
        file = io.BytesIO()
        noise = np.random.default_rng(number).integers(0, 256, (150, 210, 3), dtype=np.uint8)
        Image.fromarray(noise).save(file, "JPEG", quality=90)
        (tmp_path / "a" / f"{number:02}.jpg").write_bytes(file.getvalue())
        crops.append(np.asarray(Image.open(file))[70:120, 90:160])
    return tmp_path, crops


def run_rank(photos, rank, world_size=RANKS, **options):
    """Checks one epoch's pixels, and gives the index's counters."""
    folder, crops = photos
    steps = sk.read_folder(folder).decode_image().crop(top=70, left=90, height=50, width=70)
    with sk.Loader(steps, 1, rank=rank, world_size=world_size, **options) as loader:
        for step in range(len(loader)):
            batch = loader.batch(0, step)
            np.testing.assert_array_equal(batch["image"][0], crops[batch["index"][0]])
        return loader.profile()["seek_index"]


def run_all(photos, **options):
    with ThreadPoolExecutor(RANKS) as pool:
        return list(pool.map(lambda rank: run_rank(photos, rank, **options), range(RANKS)))


def test_a_rank_finds_what_the_others_made_and_holds_no_copy(photos, cache):
    first = [run_rank(photos, rank) for rank in range(RANKS)]
    assert [(each["entries"], each["found_stored"]) for each in first] == [(0, 0)] * RANKS
    later = run_rank(photos, 0, world_size=2)
    assert (later["entries"], later["found_stored"]) == (0, COUNT // 2)
    (shared,) = (cache / "seek").iterdir()
    jpeg_bytes = sum(path.stat().st_size for path in photos[0].glob("*/*"))
    assert shared.stat().st_size <= 0.03 * jpeg_bytes + 512


def test_ranks_that_start_together_end_with_every_entry(photos):
    run_all(photos)
    run_all(photos)  # Makes again an entry whose slot two ranks wrote at once.
    assert sum(each["found_stored"] for each in run_all(photos)) == COUNT


@pytest.mark.parametrize("damage", ["cut", "entries", "everything"])
def test_a_damaged_file_changes_no_pixel(photos, cache, damage):
    run_all(photos)
    (shared,) = (cache / "seek").iterdir()
    content, table = shared.read_bytes(), 16 * (2 * COUNT + 32)
    kept = {"cut": content[:100], "entries": content[:table], "everything": b""}[damage]
    noise = np.random.default_rng(0).bytes(len(content) - len(kept))
    shared.write_bytes(kept if damage == "cut" else kept + noise)
    run_all(photos)


def test_past_its_budget_entries_go_to_memory(photos, cache):
    counters = [run_rank(photos, rank, seek_index_bytes=5000) for rank in range(RANKS)]
    (shared,) = (cache / "seek").iterdir()
    assert 4000 < shared.stat().st_size <= 5000
    assert counters[-1]["entries"] > 0


def test_the_oldest_files_of_other_data_sets_make_way(photos, cache):
    (cache / "seek").mkdir()
    for age in range(5):
        with open(cache / "seek" / f"{age}.v1.shared", "wb") as file:
            file.truncate(2**30)
        os.utime(file.name, (1000 - age, 1000 - age))
    run_rank(photos, 0)
    left = sorted(path.name for path in (cache / "seek").glob("?.*"))
    assert left == ["0.v1.shared", "1.v1.shared", "2.v1.shared"]


def test_without_a_cache_each_rank_has_its_own(photos, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", "")
    assert run_rank(photos, 0)["entries"] == COUNT // RANKS
