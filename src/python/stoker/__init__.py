"""Stoker reads, decodes and augments training data, and hands out batches of tensors.

    train = stoker.read_folder("train").decode_image().random_resized_crop(size=224).normalize()
    for batch in stoker.Loader(train, batch_size=256, shuffle=True):
        step(batch["image"], batch["label"])

Every reader is a function here, and every other operator a method of Pipeline.
"""

import typing as _typing

from . import _native
from ._devices import DeviceArray as DeviceArray
from ._errors import DataError as DataError
from ._errors import Error as Error
from ._errors import FatalError as FatalError
from ._errors import ForkedError as ForkedError
from ._errors import InvalidError as InvalidError
from ._errors import OutOfMemoryError as OutOfMemoryError
from ._errors import SampleError as SampleError
from ._errors import StokerWarning as StokerWarning
from ._errors import UnavailableError as UnavailableError
from ._huggingface import read_huggingface as read_huggingface
from ._loader import Loader as Loader
from ._pipeline import Pipeline as Pipeline
from ._pipeline import from_json as from_json
from ._pipeline import load as load
from ._pipeline import read_arrays as read_arrays
from ._pipeline import read_python as read_python
from ._pipeline import recipe as recipe
from ._reports import Preview as Preview
from ._reports import Profile as Profile
from ._reports import Replay as Replay
from ._reports import ReplayedStep as ReplayedStep
from ._rng import Random as Random
from ._runtime import info as info
from ._runtime import load_module as load_module
from ._runtime import operators as operators
from ._server import Server as Server
from ._server import make_keys as make_keys
from ._writing import pack as pack
from ._writing import write_seek_index as write_seek_index

__version__: str = _native.version

if _typing.TYPE_CHECKING:
    from ._compare import Comparison as Comparison
    from ._compare import compare as compare
    from ._from_albumentations import from_albumentations as from_albumentations
    from ._from_timm import from_timm as from_timm
    from ._from_torchvision import from_torchvision as from_torchvision
    from ._from_transformers import from_transformers as from_transformers
    from ._operators import *  # noqa: F403
else:
    from . import _operators

    _ON_FIRST_USE = {
        "Comparison": "._compare",
        "compare": "._compare",
        "from_albumentations": "._from_albumentations",
        "from_timm": "._from_timm",
        "from_torchvision": "._from_torchvision",
        "from_transformers": "._from_transformers",
    }

    _SUBMODULES = ("ray", "stubs", "torch", "transformers")

    def __getattr__(name):
        if name == "__all__":
            # A submodule such as `torch` must not hide the package of that name.
            return [known for known in __dir__() if known[0] != "_" and known not in _SUBMODULES]
        if name in _ON_FIRST_USE:
            import importlib

            return getattr(importlib.import_module(_ON_FIRST_USE[name], __name__), name)
        return globals().setdefault(name, _operators._reader(name, Pipeline))

    def __dir__():
        return sorted({*globals(), *_ON_FIRST_USE, *_operators._names(readers=True)})
