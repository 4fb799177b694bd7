"""How Compose files are read. Where `docker-compose` is installed, it confirms each case, with no engine."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from guard.analysis.values import UNKNOWN
from tests.guard.databases.finding import scratch_project  # noqa: F401

COMPOSE = shutil.which("docker-compose")


def web(value, more=""):
    return f"services:\n  web:\n    image: python\n    {more}\n    environment:\n      V: {value}\n"


def filed(*files):
    return f"services: {{web: {{image: python, env_file: [{', '.join(files)}]}}}}"


# Each has Compose's options, the files, and the value that the service `web` gets for V.
CASES = [
    ("", {"compose.yaml": web("${NONE:-${A}_x}"), ".env": "A=a"}, "a_x"),
    ("", {"compose.yaml": web("${A:+set}${NONE:+set}"), ".env": "A=a"}, "set"),
    ("", {"compose.yaml": web("a${A-d}${A}${A:-e}"), ".env": "A="}, "ae"),
    ("", {"compose.yaml": web("a$$A$1$"), ".env": "A=a"}, "a$A$1$"),
    ("", {"compose.yaml": web("$B"), ".env": "A=a\nB='${A}_b'"}, "${A}_b"),
    ("", {"compose.yaml": web("$B"), ".env": 'A=a\nB="${A}_b" # note'}, "a_b"),
    ("", {"compose.yaml": web("$B"), ".env": "A=a\nB=$A\nA=later"}, "a"),
    ("", {"compose.yaml": web("$B"), ".env": "B=${A:-d}\nA=later"}, "d"),
    ("", {"compose.yaml": web("$B"), ".env": "FROM_SHELL=file\nB=$FROM_SHELL"}, "shell"),
    ("", {"compose.yaml": web("${A:-d}"), ".env": "A: like_yaml"}, "like_yaml"),
    ("", {"compose.yaml": web("$A"), ".env": "export A=`a`#b"}, "`a`#b"),
    ("", {"compose.yaml": web("no")}, "no"),
    ("", {"compose.yaml": web("True")}, "true"),
    ("", {"compose.yaml": web("12:30")}, "12:30"),
    ("", {"compose.yaml": web("010")}, "8"),
    ("", {"compose.yaml": web(""), ".env": "V=passed"}, "passed"),
    ("", {"compose.yaml": web("own", "env_file: a"), "a": "V=filed"}, "own"),
    ("", {"compose.yaml": filed("a"), "a": "V='$A'", ".env": "A=a"}, "$A"),
    ("", {"compose.yaml": filed("a"), "a": "A=own\nV=$A", ".env": "A=project"}, "project"),
    ("", {"compose.yaml": filed("a", "b"), "a": "A=a\nV=first", "b": "V=${A:-d}"}, "a"),
    ("", {"compose.yaml": filed("a"), "a": "V\n", ".env": "V=passed"}, "passed"),
    ("", {"compose.yaml": filed("a", "{path: b, required: false}"), "a": "V=a"}, "a"),
    ("", {"compose.yaml": web("a"), "docker-compose.override.yml": web("b")}, "b"),
    ("-f compose.yaml", {"compose.yaml": web("a"), "compose.override.yaml": web("b")}, "a"),
    ("-f d/c.yml", {"d/c.yml": web("${A:-d}$B"), ".env": "A=top", "d/.env": "B=b"}, "db"),
    ("-f d/c.yml --project-directory .", {"d/c.yml": filed("a"), "a": "V=top", "d/a": "V=d"}, "top"),
    ("-f c.yml -f d/c.yml", {"c.yml": filed(), "d/c.yml": filed("a"), "a": "V=top", "d/a": "V=d"}, "top"),
    ("--env-file a --env-file b", {"compose.yaml": web("$A$B"), "a": "A=1\nB=2", "b": "B=3$A"}, "131"),
    ("--env-file a", {"compose.yaml": web("${A:-d}"), "a": "", ".env": "A=a"}, "d"),
    ("", {"compose.yaml": web("${COMPOSE_PROJECT_NAME:-d}")}, "shop"),
    ("-f _My.App/c.yml", {"_My.App/c.yml": web("$COMPOSE_PROJECT_NAME")}, "myapp"),
    ("", {"compose.yaml": "name: named\n" + web("$COMPOSE_PROJECT_NAME")}, "named"),
    ("", {"compose.yaml": "name: a\n" + web("$COMPOSE_PROJECT_NAME"), ".env": "COMPOSE_PROJECT_NAME=b"}, "b"),
    ("-p given", {"compose.yaml": web("$COMPOSE_PROJECT_NAME"), ".env": "COMPOSE_PROJECT_NAME=b"}, "given"),
]


@pytest.fixture
def variables_of(shop, monkeypatch):
    """Returns a function that gives the variables of `web`, as a check of a command reads them."""
    monkeypatch.setenv("FROM_SHELL", "shell")
    projects = []
    monkeypatch.setattr(
        "guard.databases.services.ComposeService", lambda _, project: projects.append(project)
    )

    def variables_of(options, files):
        shop.write(files)
        shop.check(f"docker compose {options} run web true")
        (project,) = projects
        return project.variables("web")

    return variables_of


@pytest.mark.parametrize(("options", "files", "expected"), CASES)
def test_a_variable_has_the_value_that_compose_gives_it(variables_of, options, files, expected):
    assert variables_of(options, files)["V"] == expected


@pytest.mark.parametrize("value", ["$NONE", "${NONE:?needed}", "${A", "$ESCAPED"])
def test_a_value_that_cannot_be_told_is_unknown(variables_of, value):
    assert variables_of("", {"compose.yaml": web(value), ".env": r'ESCAPED="\$A"'})["V"] == UNKNOWN


@pytest.mark.skipif(not COMPOSE, reason="docker-compose is not installed")
@pytest.mark.parametrize(("options", "files", "expected"), CASES)
def test_compose_agrees(shop, options, files, expected):
    shop.write(files)
    words = [COMPOSE, *shlex.split(options), "config", "--format", "json"]
    environment = os.environ | {"FROM_SHELL": "shell"}
    done = subprocess.run(words, cwd=shop.root, env=environment, capture_output=True, check=True)
    assert json.loads(done.stdout)["services"]["web"]["environment"]["V"].replace("$$", "$") == expected
