import tempfile
from contextlib import suppress
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from tests.tracker.roadmap.plans import Planner
from tracker.roadmap.drafts import InvalidPlan
from tracker.roadmap.items import LISTS, STATUSES, places_in, tasks_in

names = (f"plan-{number}" for number in count())
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just("---\n# x\r\n"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
unknown = st.dictionaries(st.sampled_from(["x-owner", "x-due"]), values, max_size=2)


def plans(extra=None, **optional):
    def items(**keys):
        item = st.fixed_dictionaries({"title": st.sampled_from("abc"), **keys}, optional=optional)
        return st.lists(st.builds(dict.__or__, item, st.just({}) if extra is None else extra), max_size=3)

    tasks = items(status=st.sampled_from([*STATUSES, "done"]))
    epics = items(project=st.just("/missing"), stories=items(tasks=tasks))
    return st.fixed_dictionaries({"meta": st.fixed_dictionaries({"title": st.just("t")}), "epics": epics})


def unknown_in(value, keep=True):
    """Only the unknown keys, or all but them."""
    kept = {key: each for key, each in value.items() if key.startswith("x-") == keep}
    lists = {key: [unknown_in(each, keep) for each in value[key]] for key in LISTS if key in value}
    return kept | lists | ({"meta": unknown_in(value["meta"], keep)} if "meta" in value else {})


@given(plans(unknown), unknown, unknown)
def test_unknown_keys_survive(document, top, meta):
    planner, name = Planner(tempfile.gettempdir()), next(names)
    document = document | top | {"meta": document["meta"] | meta}
    planner.put(document, name)
    planner.update(unknown_in(document, keep=False), name)
    for task, _ in list(tasks_in(planner.stored(name)))[:1]:
        planner.done(task["id"], name)
    assert unknown_in(planner.stored(name)) == unknown_in(document)


ids = st.sampled_from(["E0", "E1", "E0.S0", "E0.S1", "E0.S0.T0", "E0.S0.T1", "E1.S0.T0"])
eids = st.integers(1, 12)


@given(plans(), plans(id=ids, eid=eids, note=st.just("n"), dependsOn=st.lists(eids | ids, max_size=1)))
def test_done_tasks_survive_any_update(first, second):
    planner, name = Planner(tempfile.gettempdir()), next(names)
    planner.create(first, name)
    before = planner.stored(name)
    with suppress(InvalidPlan):
        planner.update(second, name)
    after = planner.stored(name)
    kept = [(task, story["eid"]) for task, (_, story) in tasks_in(after)]
    assert all(
        (task, story["eid"]) in kept for task, (_, story) in tasks_in(before) if task["status"] == "done"
    )
    for key in ("id", "eid"):
        found = [item[key] for item, _ in places_in(after)]
        assert len(set(found)) == len(found)
