"""Fetching ahead follows the way in which a step is dealt out to the ranks."""

from support.writers import numbered
from test_storage import modules, run  # noqa: F401


def test_a_rank_with_consecutive_rows_fetches_its_own_ahead(run, tmp_path):  # noqa: F811
    for data, number in numbered(1200):
        (tmp_path / f"{number:04}.bin").write_bytes(data)
    script = """
        files = sk.read_glob(url(root) + "/*.bin")
        loader = sk.Loader(files, 50, threads=1, prefetch=2, rank=1, world_size=3)
        loader._deal_consecutively(True)
        double.delay_ms, double.reads = 10, 0
        for batch in loader:
            for index, data in zip(batch["index"], batch["data"]):
                assert index % 150 // 50 == 1 and bytes(data).startswith(b"sample %d " % index)
        print(double.most_in_flight, double.reads)
        """
    in_flight, reads = map(int, run(script, tmp_path).split())
    assert in_flight > 16
    assert reads < 2 * 400
