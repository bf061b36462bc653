"""Names, docstrings and type stubs from the operators' descriptors.

The build runs this file by itself, with no NumPy: `python -I _descriptors.py COMMAND STUBS`.
"""

import itertools
import keyword
import textwrap
from collections.abc import Iterable
from typing import Any

Descriptor = dict[str, Any]

_HEAD = """\
# Written by `python -m stoker.stubs` from the operators' descriptors.
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias

from numpy.typing import NDArray as _NDArray

from ._pipeline import Pipeline
from ._steps import Step

_Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
_Varying: TypeAlias = Mapping[str, Sequence[float] | str]
"""
_CLASS = """\
class _Operators:
    def _with(self, step: Step) -> Self: ...
"""
_TYPES = {
    "bool": "bool",
    "int": "int",
    "float": "float",
    "string": "str",
    "path": "_Path",
    "map": "Mapping[str, str] | Sequence[str]",
    "pipelines": "Sequence[Pipeline]",
}
# The operators that take another count of arguments without names than positional_count()'s rule
# gives. None: a lone number would be taken for something else, such as p, seconds or a sample rate.
# More: what the step cannot do without, or what torchvision's and NumPy's users give in order.
_BY_COUNT = {
    0: """add_noise adjust_hsv affine copy_paste encode_boxes filter_boxes fix_length flip_volume
        gaussian_noise grid_mask kaldi_fbank lens mel_spectrogram mfcc peek_image_shape
        random_crop_audio
        random_erasing random_iou_crop random_zoom_out spec_augment spectrogram subset
        to_decibels trim_silence trivial_augment wave""",
    2: """compute concatenate constant crop_volume gamma gaussian_blur normalize one_of
        rand_augment random_crop read_coco read_list read_manifest reduce take""",
    3: "random_resized_crop slice",
    4: "color_jitter erase",
}
_POSITIONAL = {name: count for count, names in _BY_COUNT.items() for name in names.split()}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def positional_count(operator: Descriptor) -> int:
    """The required parameters that an operator starts with, or else its first, need no names.

    All others do, so that a release can add one anywhere among them.
    """
    if operator["name"] in _POSITIONAL:
        return _POSITIONAL[operator["name"]]
    own = [parameter for parameter in operator["parameters"] if not parameter["common"]]
    required = list(itertools.takewhile(lambda parameter: parameter["required"], own))
    return len(required or own[:1])


def meaning_of_none(operator: Descriptor, parameter: dict[str, Any]) -> Any:
    """What None stands for where librosa has it switch something off; elsewhere the default."""
    if "none" in parameter.get("choices", ()):
        return "none"
    if (operator["name"], parameter["name"]) == ("to_decibels", "top_db"):
        return parameter["maximum"]
    return None


def _bound(number: float) -> str:
    return str(int(number)) if number % 1 == 0 and abs(number) <= 2**53 else f"{number:.15g}"


def docstring(operator: Descriptor) -> str:
    paragraphs = [textwrap.fill(text, 88) for text in (operator["doc"] or "").split("\n\n")]
    lines = []
    for parameter in operator["parameters"]:
        text = f"{python_name(parameter['name'])}: {parameter['doc']}"
        if "choices" in parameter:
            text += f" One of {', '.join(parameter['choices'])}."
        if "minimum" in parameter:
            text += f" From {_bound(parameter['minimum'])} to {_bound(parameter['maximum'])}."
        if parameter["per_sample"]:
            text += " May be a distribution or a field."
        lines.append(textwrap.fill(text, 88, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return "\n\n".join([*paragraphs, "\n".join(["Args:", *lines])])


def _parameter(operator: Descriptor, parameter: dict[str, Any]) -> str:
    if "choices" in parameter:
        annotation = f"Literal[{', '.join(map(repr, parameter['choices']))}]"
    else:
        annotation = _TYPES.get(parameter["type"], "object")
    if parameter.get("max_count") and parameter["type"] not in ("map", "pipelines"):
        numeric = parameter["type"] in ("int", "float")
        annotation += f" | Sequence[{annotation}]{' | _NDArray[Any]' * numeric}"
    if parameter["per_sample"]:
        annotation += " | _Varying"
    if meaning_of_none(operator, parameter) is not None:
        annotation += " | None"
    text = f"{python_name(parameter['name'])}: {annotation}"
    if parameter["required"]:
        return text
    return (
        f"{text} = {parameter['default']!r}" if "default" in parameter else f"{text} | None = None"
    )


def _function(operator: Descriptor, *first: str, result: str) -> str:
    parameters = [_parameter(operator, parameter) for parameter in operator["parameters"]]
    parameters.insert(positional_count(operator), "*")
    doc = docstring(operator).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    head = f"def {python_name(operator['name'])}(\n"
    listed = "".join(f"    {parameter},\n" for parameter in (*first, *parameters))
    return f"{head}{listed}) -> {result}:\n" + textwrap.indent(f'"""{doc}\n"""\n', "    ")


def stubs(operators: Iterable[Descriptor]) -> str:
    readers, methods = [], []
    for operator in operators:
        if operator["kind"] == "reader":
            readers.append(_function(operator, result="Pipeline"))
        else:
            methods.append(textwrap.indent(_function(operator, "self", result="Self"), "    "))
    return "\n".join([_HEAD, *readers, _CLASS, *methods])


if __name__ == "__main__":
    import json
    import subprocess
    import sys
    from pathlib import Path

    described = json.loads(subprocess.check_output([sys.argv[1], "ops", "--json"]))
    Path(sys.argv[2]).write_text(stubs(described), encoding="utf-8")
