"""The keys of a model, as a user's settings give them."""

import pytest

from grammar.errors import RingfenceError
from guard import check


def report(command, **model):
    return check(command, root="/home/dev/project", policy={"programs": {"tool": model}})


def paths(command, **model):
    return [finding.path for finding in report(command, **model).findings]


def test_an_unknown_option_forfeits_read_only_in_a_strict_model_alone():
    options = {"-o": "write"}
    assert report("tool --new").read_only
    assert report("tool --new", options=options).read_only
    assert report("tool -q", options=options, flags="-q", strict=True).read_only
    assert report("tool -qz", options=options, flags="-q", strict=True).opaque == ["tool -z"]


def test_a_variable_stands_for_an_option_in_each_subcommand():
    model = {"options": {"--out-dir": "tree"}, "variables": {"TOOL_*": "--*"}, "commands": {"go": {}}}
    assert paths("TOOL_OUT_DIR=/srv tool go", **model) == ["/srv"]
    assert paths("TOOL_OUT_DIR=/srv tool other", **model) == ["/srv"]
    assert paths("TOOL_OUT_DIR=/srv tool go --out-dir here", **model) == []


def test_conditions_nest():
    when = {"-a": {"when": {"-b": {"operands": "write"}}}}
    assert [paths(f"tool {flags} /srv/f", when=when) for flags in ("-a", "-b", "-ab")] == [[], [], ["/srv/f"]]


def test_an_abbreviation_has_to_fit_one_subcommand():
    model = {"abbreviated": True, "commands": {"save": {"operands": "write"}, "say": {}}}
    assert paths("tool sav /srv/f", **model) == ["/srv/f"]
    assert report("tool sa /srv/f", **model).opaque == ["tool sa"]


@pytest.mark.parametrize(
    "model", [{"variables": {"A": "out"}}, {"variables": {"A": 1}}, {"options": {"-o": "dest=chdir"}}]
)
def test_a_wrong_model_is_refused(model):
    with pytest.raises(RingfenceError, match=r"programs\.tool"):
        report("tool", **model)


def test_a_model_that_is_always_opaque_proves_nothing_of_help():
    assert report("tool --help", opaque=True).read_only
    assert report("tool --help", always_opaque=True).opaque == ["tool"]
