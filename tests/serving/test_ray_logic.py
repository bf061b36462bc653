"""stoker.ray's own logic, with actors that run in this process. See also check_ray.py."""

import copy
import sys
import types

import pytest
from ray_cases import LoaderCases, on_ray
from scaling_support import photos
from support.package import needs, numbers, sk


def start_actor(kind, *arguments):
    actor = kind(*arguments)
    call = types.SimpleNamespace(remote=lambda *given: copy.deepcopy(actor.call(*given)))
    return types.SimpleNamespace(call=call)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    def remote(**options):
        return lambda kind: types.SimpleNamespace(remote=lambda *given: start_actor(kind, *given))

    ray = types.SimpleNamespace(
        remote=remote,
        get=lambda result: result,
        wait=lambda results, **options: None,
        is_initialized=lambda: False,
        exceptions=types.SimpleNamespace(RayError=ChildProcessError),
    )
    monkeypatch.setitem(sys.modules, "ray", ray)


class TestLoader(LoaderCases):
    pass


def test_without_ray_an_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    for use in (lambda: on_ray.Loader(numbers(2), actors=1), lambda: on_ray.read(numbers(2))):
        with pytest.raises(sk.UnavailableError, match="stoker.ray needs the package ray"):
            use()


def test_a_step_that_makes_its_own_batches_is_refused():
    sized = sk.read_arrays(duration=[1.0, 2.0]).batch_by_size(limit=4)
    for use in (lambda: on_ray.Loader(sized, actors=1), lambda: on_ray.read(sized)):
        with pytest.raises(sk.InvalidError, match="cannot run batch_by_size"):
            use()


@needs("torch")
def test_torch_batches_are_a_local_loaders(tmp_path):
    import torch

    pipeline = photos(tmp_path, 4).cast(input="crop", dtype="bfloat16")
    options = {"batch_size": 4, "framework": "torch", "outputs": ["crop", "label", "valid"]}
    (found,) = on_ray.Loader(pipeline, actors=1, **options)
    (expected,) = sk.Loader(pipeline, **options)
    assert [field.dtype for field in found] == [torch.bfloat16, torch.int64, torch.bool]
    assert all(map(torch.equal, found, expected))
