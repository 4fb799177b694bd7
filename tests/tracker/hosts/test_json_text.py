import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.settings import SettingsError
from tracker.hosts.json_text import JsonText

GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", "\n\n  ", " /* a, } */", ' // "b", ]\n', "  // c \r\n  "])
LAST_COMMAS = st.sampled_from(["", ","])
VALUES = st.sampled_from(["1.50", '"//é"', '"\\u00e9\\""', "[ ]", '{"a" : [1,\n2]}', "null"])


@given(st.lists(st.tuples(GAPS, VALUES, GAPS), min_size=1, max_size=3), GAPS, GAPS, LAST_COMMAS)
def test_removing_undoes_appending_whatever_the_layout(items, before, after, comma):
    listed = ",".join(map("".join, items)) + comma
    content = f'{before}{{"list":{after}[{listed}]{comma}{before}}}{after}'.encode()
    document = JsonText(content, comments=True, trailing_commas=True)
    values = list(document.value["list"])
    document.append(("list",), {"new": [1]})
    document.set(("more", "deep"), True)
    assert JsonText(document.content(), comments=True, trailing_commas=True).value == {
        "list": [*values, {"new": [1]}],
        "more": {"deep": True},
    }
    document.remove(("list", len(values)))
    document.remove(("more",))
    assert document.content() == content


@given(st.lists(st.tuples(GAPS, VALUES, GAPS), min_size=1, max_size=3), LAST_COMMAS, st.data())
def test_removing_any_item_keeps_the_others_and_every_comment(items, comma, data):
    text = '{"list": [' + ",".join(map("".join, items)) + comma + "]}"
    document = JsonText(text.encode(), comments=True, trailing_commas=True)
    values = list(document.value["list"])
    index = data.draw(st.integers(0, len(values) - 1))
    document.remove(("list", index))
    assert document.value["list"] == values[:index] + values[index + 1 :]
    for comment in ("/* a, } */", '// "b", ]', "// c"):
        assert document.content().decode().count(comment) == text.count(comment)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\r\n\t"a": 1\r\n}', '{\r\n\t"a": 1,\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
        ('\ufeff{"a": 1}\n', '\ufeff{"a": 1, "b": [2]}\n'),
        ('{\n "a": 1 // why\n}\n', '{\n "a": 1, // why\n "b": [\n  2\n ]\n}\n'),
        ("", '{\n  "b": [\n    2\n  ]\n}\n'),
    ],
)
def test_an_addition_takes_the_style_of_the_file(before, after):
    document = JsonText(before.encode(), comments=True)
    document.append(("b",), 2)
    assert document.content().decode() == after


def test_the_last_of_two_equal_keys_is_edited():
    document = JsonText(b'{"a": [1], "a": [2]}')
    document.append(("a",), 3)
    assert document.content() == b'{"a": [1], "a": [2, 3]}'


def test_a_file_name_that_is_not_utf8_is_escaped():
    document = JsonText(b"{}")
    document.set(("a",), "é\udcff")
    assert json.loads(document.content()) == {"a": "é\udcff"}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b'{\n"a": 1,,}', "line 2, column 8"),
        (b"{} // note", "cannot have comments"),
        (b'{"a": NaN}', "NaN"),
        (b"[]", "expected a JSON object"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 200_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_what_a_host_could_not_read_is_refused(content, fault):
    with pytest.raises(SettingsError, match=fault):
        JsonText(content)
