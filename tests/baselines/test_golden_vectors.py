"""A release's seeds give the same order, shares and draws for ever."""

import json
import re

import pytest
from baselines import vector_cases, vectors
from baselines.breaks import unplanned
from baselines.releases import ROOT, copy_of, each_entry, each_release, read


@each_entry("orders")
def test_the_order_and_each_ranks_share_stay(release, entry, stoker):
    vectors.skip_without_reader(entry["steps"])
    found = vectors.run(stoker, copy_of(release, stoker), entry["steps"], entry["options"])
    assert vectors.order(found) == entry["order"]


def changes(stoker, release, entry, more=""):
    found = vectors.run(stoker, copy_of(release, stoker), entry["steps"], entry["options"] + more)
    return vectors.changed_fields(entry["fields"], vectors.summary(found))


@each_entry("draws")
def test_an_operators_draws_stay(release, entry, stoker):
    assert unplanned(release, changes(stoker, release, entry)) == []


@each_release
@pytest.mark.parametrize("case", ["flip-1", "random_field-2", "add_noise-1", "spec_augment-1"])
def test_other_draws_are_noticed(release, case, stoker):
    assert changes(stoker, release, read(release, "draws")[case], " --seed 8")


def test_every_operator_that_draws_has_a_case():
    sources = (path.read_text() for path in (ROOT / "src").rglob("*.c"))
    records = re.findall(r"stoker_operator \w+ = \{.*?^\};", "".join(sources), re.S | re.M)
    drawing = {
        re.search(r'\.name = "(\w+)"', record)[1]
        for record in records
        if re.search(r"\.(random|mixes_samples) = true", record)
    }
    assert "random_crop" in drawing
    assert drawing - {step["op"] for _, step in vector_cases.DRAWS} == set()


def test_every_reader_and_sampler_has_a_case(stoker):
    operators = json.loads(stoker("ops", "--json").stdout)
    names = {each["name"] for each in operators if each["kind"] in ("reader", "sampler")}
    assert names - set(vector_cases.SOURCES) == {"read_zmq"}  # Its order is that of arrival.
