"""The operators' schemas, and which changes to one break a pipeline."""

import json
import math

from baselines.releases import write


def describe(stoker):
    def without_doc(item):
        return {key: value for key, value in item.items() if key not in ("name", "doc", "common")}

    return {
        operator["name"]: without_doc(operator)
        | {"parameters": {each["name"]: without_doc(each) for each in operator["parameters"]}}
        for operator in json.loads(stoker("ops", "--json").stdout)
    }


def parameter_breaks(old, new):
    kept = {
        "type": old["type"] == new["type"],
        "default": old["required"] or old.get("default") == new.get("default"),
        "required": old["required"] >= new["required"],
        "per_sample": old["per_sample"] <= new["per_sample"],
        "minimum": old.get("minimum", -math.inf) >= new.get("minimum", -math.inf),
        "maximum": old.get("maximum", math.inf) <= new.get("maximum", math.inf),
        # A lone value is repeated this often, so fewer is a change too.
        "min_count": old.get("min_count", 1) == new.get("min_count", 1),
        "max_count": old.get("max_count", 0) <= new.get("max_count", 0),
        "choices": set(old.get("choices", ())) <= set(new.get("choices", ())),
    }
    return [f"{key} was {old.get(key)}, and is {new.get(key)}" for key in kept if not kept[key]]


def breaks(old, new):
    if new is None:
        return ["it is gone"]
    found = [f"its {key} changed" for key in ("input", "output") if old.get(key) != new.get(key)]
    # The other kinds only say how the planner runs it.
    if old["kind"] != new["kind"] and {old["kind"], new["kind"]} & {"reader", "sampler"}:
        found.append("its kind changed")
    if new.get("module") not in (None, old.get("module")):
        found.append("it needs another module")
    # A further extension would add files to a folder's data set, and so refuse its states.
    if set(old.get("extensions", ())) != set(new.get("extensions", ())):
        found.append("its extensions changed")
    before, after = old["parameters"], new["parameters"]
    found += [f"{name} is gone" for name in before if name not in after]
    for name, parameter in after.items():
        if name in before:
            found += [f"{name}: {what}" for what in parameter_breaks(before[name], parameter)]
        elif parameter["required"]:
            found.append(f"{name} is new and required")
    return found


def record(release, stoker):
    write(release, "operators", describe(stoker))
