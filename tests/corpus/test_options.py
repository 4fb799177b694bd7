import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from corpus.__main__ import corpus
from corpus.options import differences, model_for, options_in

HELP = """Usage: uniq [OPTION]... [INPUT [OUTPUT]]
  -c, --count           a known flag
  -f N, --skip-fields=N   a known value
      --[no-]sparkle    a new flag
      --journal <FILE>
          Write what was dropped there
  -G, --gap int         a new value
"""


def test_the_usual_layouts_of_help_are_read():
    assert [(option.names, option.value) for option in options_in(HELP)] == [
        (("-c", "--count"), ""),
        (("-f", "--skip-fields"), "N"),
        (("--sparkle",), ""),
        (("--journal",), "<FILE>"),
        (("-G", "--gap"), "int"),
    ]


def test_new_options_show_by_how_they_matter():
    found = [(how, option.names[-1]) for how, option in differences(model_for(["uniq"]), options_in(HELP))]
    assert found == [("unknown", "--sparkle"), ("may write", "--journal"), ("takes a value", "--gap")]


def compare(*arguments):
    return CliRunner().invoke(corpus, ["options", *arguments], standalone_mode=False, catch_exceptions=False)


@pytest.mark.usefixtures("sandbox")
def test_the_real_programs_have_no_option_that_their_models_lack():
    result = compare("sort", "uniq", "date", "shuf", "xargs", "gzip", "git grep", "git blame", "git ls-files")
    assert (result.return_value, result.stdout) == (0, "")


@pytest.mark.usefixtures("sandbox")
def test_a_next_version_in_a_folder_of_tools_is_compared():
    # pytest's own folders are closed to the sandbox's user.
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "bin/uniq")
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\ncat <<END\n{HELP}END\n")
        for path in (folder, program.parent, program):
            Path(path).chmod(0o755)
        result = compare("--tools", folder, "uniq", "no-such-program")
    assert result.return_value == 1
    assert "uniq: may write: --journal <FILE>" in result.stdout
    assert "no-such-program: has no model" in result.stdout
