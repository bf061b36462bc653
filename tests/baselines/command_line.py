"""What a script can rely on of the command: its options, and the keys of its JSON."""

import json
import re

from baselines.releases import write_facts

OPTION = re.compile(r"^  (?:(-\w),|   ) (--[\w-]+)(?: (\S+))?(.*(?:\n {8,}.*)*)", re.M)
DEFAULT = re.compile(r"\(default:? ([^\s):;,]+(?: [MG]i?B)?)|(\S+) \(default\)")
REPORTS = {
    "info": "",
    "ops": "",
    "explain": "read data/photos",
    "check": "read data/broken.txt",
    "index": "data/jpegs",
    "bench": "imagenet-val data/jpegs --warm-up 0 --epochs 1",
}


def option_facts(command, help_text):
    for letter, name, value, text in OPTION.findall(help_text):
        yield f"{command} {name} takes {'a' if value else 'no'} value"
        if letter:
            yield f"{command} {letter} is {name}"
        choices = value.split("|") if "|" in value else []
        yield from (f"{command} {name} takes {choice}" for choice in choices)
        for after, before in DEFAULT.findall(text):
            # Other defaults are given in words, which may change.
            if before or after in choices or re.search(r"\d", after):
                yield f"{command} {name} defaults to {before or after}"


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            # What these hold depends on the operator or on the build.
            if key not in ("default", "modules"):
                yield from key_paths(item, f"{path}.{key}")


def facts(stoker, release):
    for command in re.findall(r"^  ([\w-]+)  ", stoker("--help").stdout, re.M):
        yield from option_facts(command, stoker(command, "--help").stdout)
    for command, words in REPORTS.items():
        printed = stoker(command, *words.split(), "--json", cwd=release, code=command == "check")
        # Only a module's operators have `module`, and a build may have none.
        paths = set(key_paths(json.loads(printed.stdout))) - {"[].module"}
        yield from (f"{command} --json gives {path}" for path in paths)
    for recipe in json.loads(stoker("info", "--json").stdout)["recipes"]:
        yield f"the recipe {recipe['name']} is {'shuffled' if recipe['shuffle'] else 'in order'}"


def record(release, stoker):
    write_facts(release, "command", facts(stoker, release))
