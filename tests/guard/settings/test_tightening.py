import itertools

import pytest

from guard.report import VERDICTS
from guard.rules import RULES
from guard.settings import load_settings


@pytest.mark.parametrize(
    ("user", "project", "key"),
    [
        ({}, {"guard": False}, "guard"),
        ({}, {"externalWrite": "warn"}, "externalWrite"),
        ({}, {"allowWrite": ["/"]}, "allowWrite./"),
        ({}, {"rules": {"git-history": "off"}}, "rules.git-history"),
        ({}, {"rules": {"unsaved-change": "warn"}}, "rules.unsaved-change"),
        ({}, {"programs": {"rm": {"inert": True}}}, "programs.rm"),
        ({}, {"programs": {"rm": {"operands": "read...", "opaque": True}}}, "programs.rm"),
        ({}, {"undoable": "allow"}, "undoable"),
        ({}, {"parser": "bashlex"}, "parser"),
        ({}, {"features": ["jobs"]}, "features"),
        ({}, {"features": ["checkpoints", "restate", "parks", "jobs", "roadmap"]}, "features"),
        ({}, {"autoCommit": True}, "autoCommit"),
        ({"parser": "both"}, {"parser": "lark"}, "parser"),
        ({"externalWrite": "block"}, {"externalWrite": "ask"}, "externalWrite"),
        ({"externalWrite": "block"}, {"rules": {"hidden-code": "ask"}}, "rules.hidden-code"),
        ({"opaque": "ask"}, {"rules": {"opaque": "warn"}}, "rules.opaque"),
        ({"rules": {"payload-path": "block"}}, {"rules": {"payload-path": "ask"}}, "rules.payload-path"),
        ({"guard": False}, {"guard": True, "rules": {"unparsed": "allow"}}, "rules.unparsed"),
    ],
)
def test_an_untrusted_project_cannot_loosen(user, project, key, tmp_path, user_settings, project_settings):
    user_settings(**user)
    path = project_settings(**project)
    settings = load_settings(tmp_path)
    [problem] = settings.problems
    assert problem.startswith(f"{path}: {key}: ")
    assert "ringfence trust" in problem
    assert settings.sources.get(key) != str(path)


@pytest.mark.parametrize(
    ("user", "project"),
    [
        ({}, {"externalWrite": "block", "opaque": "warn", "parser": "both", "todo": False}),
        ({}, {"externalWrite": "ask", "opaque": "off", "parser": "lark", "guard": True}),
        ({"guard": False, "externalWrite": "off"}, {"guard": True, "externalWrite": "warn"}),
        ({"features": ["jobs"], "readme": True}, {"features": ["jobs"], "readme": True}),
    ],
)
def test_an_untrusted_project_can_tighten_or_repeat(user, project, tmp_path, user_settings, project_settings):
    user_settings(**user)
    path = project_settings(**project)
    settings = load_settings(tmp_path)
    assert settings.problems == []
    assert {key: settings.sources[key] for key in project} == dict.fromkeys(project, str(path))


def test_no_pair_of_files_lowers_a_verdict(tmp_path, user_settings, project_settings):
    files = [
        {"externalWrite": general, "opaque": general, "rules": dict.fromkeys(RULES, each) if each else {}}
        for general in ("off", "warn", "ask", "block")
        for each in (None, "off", "warn", "ask", "block")
    ]
    for user, project in itertools.product(files, repeat=2):
        user_settings(**user)
        project_settings(**project)
        alone, merged = load_settings(None).policy, load_settings(tmp_path).policy
        for rule in RULES:
            before, after = (VERDICTS.index(policy.verdict_for(rule)[0]) for policy in (alone, merged))
            assert after >= before, (rule, user, project)
