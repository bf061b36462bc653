"""What stoker.ray must do, both on a stand-in for Ray and on a real cluster."""

import importlib

import numpy as np
import pytest
from scaling_support import OPTIONS, assert_same_epochs, events, photos, plain
from support.package import sk

on_ray = importlib.import_module("stoker.ray")


class LoaderCases:
    @pytest.mark.parametrize("options", OPTIONS)
    def test_batches_errors_and_states_are_a_local_loaders(self, tmp_path, options):
        pipeline = photos(tmp_path, bad=(2, 3, 17))
        with on_ray.Loader(pipeline, actors=2, **options) as loader:
            assert_same_epochs(loader, sk.Loader(pipeline, **options))

    def test_a_state_of_a_mix_has_its_present_draws(self, tmp_path):
        parts = [photos(tmp_path, 7)] * 2
        local = sk.Loader(sk.mix(parts, [3, 1]), 3, shuffle=True)
        with on_ray.Loader(local.pipeline, 3, actors=1, shuffle=True) as loader:
            next(iter(loader)), next(iter(local))
            assert loader.state_dict() == local.state_dict()
        expected = local.state_dict()
        local.load_state_dict(loader.state_dict())
        assert local.state_dict() == expected

    def test_it_keeps_its_place_as_a_local_loader_does(self, tmp_path):
        pipeline = photos(tmp_path / "photos")
        first = sk.Loader(pipeline, 5, shuffle=True, seed=9)
        next(iter(first))
        middle = first.state_dict()
        list(first)
        moves = [
            lambda loader: loader.load_state_dict(middle),
            lambda loader: (loader.load_state_dict(middle), loader.set_epoch(0)),
            lambda loader: (loader.load_state_dict(middle), loader.set_epoch(4)),
            lambda loader: loader.load_state_dict(first.state_dict()),
            lambda loader: (loader.load_state_dict(first.state_dict()), loader.set_epoch(1)),
            lambda loader: next(iter(loader)),
            lambda loader: loader.set_epoch(loader.epoch),
        ]
        options = {"batch_size": 2, "rank": 2, "world_size": 3}
        local = sk.Loader(pipeline, **options)
        with on_ray.Loader(pipeline, actors=1, **options) as loader:
            for move in moves:
                move(loader), move(local)
                assert loader.state_dict() == local.state_dict()
                assert events(loader) == events(local)
            assert loader.key(5) == local.key(5)
            with pytest.raises(sk.InvalidError, match="it is from other data"):
                loader.load_state_dict(sk.Loader(photos(tmp_path / "other", 22)).state_dict())
        with pytest.raises(sk.InvalidError, match="the loader is closed"):
            next(iter(loader))

    def test_python_steps_and_text_travel_and_a_batch_is_the_callers(self):
        source = sk.read_arrays(x=np.arange(7)).map(lambda x: "é" * int(x), input="x", output="s")
        with on_ray.Loader(source, 4, actors=1) as loader:
            batches = list(loader)
        assert plain(batches) == events(sk.Loader(source, 4))
        assert batches[1]["s"] == ["é" * 4, "é" * 5, "é" * 6]
        assert batches[0]["x"].flags.writeable

    def test_a_long_run_of_bad_samples_is_fatal(self, tmp_path):
        options = {"on_error": "skip", "max_consecutive_errors": 5}
        with (
            on_ray.Loader(photos(tmp_path, bad=range(4, 12)), 2, actors=1, **options) as loader,
            pytest.raises(sk.FatalError, match="more than 5 samples in a row are bad"),
        ):
            list(loader)

    def test_what_cannot_be_opened_raises_stokers_error(self, tmp_path):
        with pytest.raises(sk.DataError, match="No such file"):
            on_ray.Loader(sk.read_folder(tmp_path / "absent").decode_image(), actors=1)
        with pytest.raises(sk.InvalidError, match="a stream can only be read in order"):
            on_ray.Loader(sk.read_python(lambda: iter([{"x": 1}])), actors=1)
