import pytest
from hypothesis import given
from hypothesis import strategies as st

from grammar.errors import RingfenceError
from guard.settings import policy_from
from guard.settings.schema import KEYS, validate


def test_policy_from_a_mapping():
    policy = policy_from({"externalWrite": "block", "rules": {"hidden-code": "off"}, "allowWrite": ["/a.b"]})
    assert policy.verdict_for("external-write") == ("block", "externalWrite")
    assert policy.verdict_for("hidden-code") == ("allow", "rules.hidden-code")
    assert policy.allow_write == ("/a.b",)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"external_write": "ask"}, 'external_write: unknown key; did you mean "externalWrite"?'),
        ({"colour": True}, "colour: unknown key"),
        ({"guard": "false"}, 'guard: expected true or false, not "false"'),
        ({"todo": 1}, "todo: expected true or false, not 1"),
        ({"externalWrite": None}, "externalWrite: expected ask, warn, block or off, not null"),
        ({"parser": "Lark"}, 'parser: expected lark, bashlex or both, not "Lark"; did you mean "lark"?'),
        ({"opaque": ["ask"]}, "opaque: expected allow, warn, ask, block or off, not a list"),
        ({"allowWrite": "/tmp"}, 'allowWrite: expected a list, not "/tmp"'),
        ({"allowWrite": [""]}, 'allowWrite: expected the path of a folder, not ""'),
        (
            {"allowWrite": ["$HOME/x"]},
            'allowWrite: variables and * are not expanded in "$HOME/x"; name the folder itself',
        ),
        ({"rules": []}, "rules: expected an object, not a list"),
        ({"rules": {"git_history": "ask"}}, 'rules.git_history: unknown rule; did you mean "git-history"?'),
        (
            {"rules": {"unparsed": False}},
            "rules.unparsed: expected allow, warn, ask, block or off, not false",
        ),
        ({"programs": 3}, "programs: expected an object, not 3"),
        ({"features": {"jobs": True}}, "features: expected a list, not an object"),
    ],
)
def test_a_fault_names_the_key_and_the_value(section, message):
    with pytest.raises(RingfenceError) as caught:
        policy_from(section)
    assert str(caught.value) == message


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["ask", "off", "jobs"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("unparsed"), inner),
    max_leaves=5,
)


@given(st.sampled_from(sorted(set(KEYS) - {"programs"})), JSON)
def test_no_value_is_dropped_in_silence(key, value):
    values, faults = validate({key: value})
    assert values or faults or value in ([], {})
    assert all(fault.startswith(key) for fault in faults)
