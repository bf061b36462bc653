"""The Python package's public names and signatures, and which changes to one break a caller."""

import dis
import importlib
import inspect
import itertools
import json

import numpy as np
from baselines.command_line import key_paths
from baselines.releases import write, write_facts
from support.package import sk

PROTOCOLS = [
    "__iter__",
    "__len__",
    "__enter__",
    "__exit__",
    "__call__",
    "__getitem__",
    "__dlpack__",
]
PROTOCOLS += ["__dlpack_device__", "__cuda_array_interface__", "__array__"]
# Users get these from Stoker and never make one, so their constructors are free to change.
GIVEN = {"DeviceArray", "Preview", "Profile", "Random", "Replay", "ReplayedStep"}
BY_PLACE = ("positional_only", "positional_or_keyword")


def signature(function):
    """For each parameter its name, its kind, and its default if it has one."""
    return [
        [
            name,
            each.kind.name.lower(),
            *([] if each.default is each.empty else [plain(each.default)]),
        ]
        for name, each in inspect.signature(function).parameters.items()
    ]


def plain(default):
    return json.loads(json.dumps(default, default=lambda value: type(value).__name__))


def stored_on_self(method):
    for load, store in itertools.pairwise(dis.get_instructions(inspect.unwrap(method))):
        # One instruction may load two variables, of which the object is the last.
        if store.opname == "STORE_ATTR" and load.argrepr.split(", ")[-1] == "self":
            yield store.argval


def class_members(owner):
    """Also those that only instances have. What a built-in base gives is left out."""
    own = [base for base in owner.__mro__ if base.__module__.startswith("stoker")]
    names = set(dir(owner)) - {
        name for base in owner.__mro__ if base not in own for name in dir(base)
    }
    for base in own:
        names |= set(inspect.get_annotations(base))
        for method in filter(inspect.isfunction, vars(base).values()):
            names |= set(stored_on_self(method))
    return sorted(name for name in names if not name.startswith("_") or name in PROTOCOLS)


def entries(path, value):
    if inspect.isclass(value):
        bases = [base.__name__ for base in value.__mro__[1:-1] if not base.__name__.startswith("_")]
        made = inspect.isfunction(value.__init__) and value.__name__ not in GIVEN
        yield path, {"bases": bases} | ({"parameters": signature(value)} if made else {})
        for name in class_members(value):
            yield from entries(f"{path}.{name}", getattr(value, name, None))
    else:
        yield path, {"parameters": signature(value)} if inspect.isroutine(value) else {}


def describe():
    found = {"stoker.__version__": {}}
    for module in (sk, importlib.import_module("stoker.ray")):
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                found.update(entries(f"{module.__name__}.{name}", value))
    return found


def signature_breaks(old, new):
    places = {name: place for place, (name, *_) in enumerate(new)}
    kinds = [kind for _, kind, *_ in new]
    known = set()
    for place, (name, kind, *default) in enumerate(old):
        if kind.startswith("var_"):
            now = kinds.index(kind) if kind in kinds else None
        else:
            now = place if kind == "positional_only" and place < len(new) else places.get(name)
        if now is None:
            yield f"{name} is gone"
            continue
        known.add(now)
        if kinds[now] not in (kind, "positional_or_keyword"):
            yield f"{name} became {kinds[now]}"
        if kind in (*BY_PLACE, "var_positional") and now != place:
            yield f"{name} has moved"
        if default and default != new[now][2:]:
            yield f"{name} had the default {default[0]!r}"
    open_ended = any(kind == "var_keyword" for _, kind, *_ in old)
    for place, (name, kind, *default) in enumerate(new):
        if place not in known and not kind.startswith("var_"):
            if not default:
                yield f"{name} is new and required"
            elif open_ended:
                yield f"{name} takes a keyword that was the caller's to choose"


def breaks(old, new):
    if new is None:
        return ["it is gone"]
    found = [
        f"it is no {base}" for base in old.get("bases", ()) if base not in new.get("bases", ())
    ]
    if "parameters" in old and "parameters" in new:
        found += signature_breaks(old["parameters"], new["parameters"])
    elif "parameters" in old or (new and not old):
        found.append("it changed between a function and a value")
    return found


def recipe_steps(name, release):
    """After the reader, which depends on the source."""
    source = release / "data" / ("coco.json" if name == "coco-detection" else "photos")
    return json.loads(sk.recipe(name, source).to_json())["steps"][1:]


def own_draws():
    """What a user's function gets from its `rng`."""

    def draw(number, rng):
        drawn = (
            rng.random(),
            rng.uniform(2, 5),
            rng.integers(1000),
            rng.integers(-9, 9),
            rng.normal(),
        )
        return np.array(drawn)

    steps = sk.Pipeline().map(draw, input="number")
    return steps.apply(number=np.zeros(5), seed=7, epoch=2, position=3)["number"].tolist()


def report_keys():
    """The C interface gives the same JSON."""
    with sk.Loader(
        sk.read_arrays(number=np.arange(4)).cast(input="number", dtype="int8"), 2
    ) as loader:
        list(loader)
        yield from key_paths(loader.profile(), "profile")


def record(release, _):
    write(release, "python", describe())
    write_facts(release, "profile", report_keys())
    recipes = [recipe["name"] for recipe in sk.info()["recipes"]]
    write(
        release,
        "recipes",
        {name: {"name": name, "steps": recipe_steps(name, release)} for name in recipes},
    )
    write(release, "python_draws", {"rng": own_draws()})
