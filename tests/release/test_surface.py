"""A program that was written against the release keeps working."""

import re

import pytest

from tests.release import sequel, surface


@pytest.mark.slow
def test_nothing_public_is_gone_and_the_doctor_finds_no_fault_but_missing_commands(upgraded, frozen):
    user = upgraded()
    listings = surface.listings_of(user)
    assert surface.breaks(surface.read(frozen / "surface.txt"), surface.surface_of(user, listings)) == []

    hosts = {host["host"]: host for host in listings["doctor"]["hosts"] if host["installs"]}
    assert set(hosts) == set(sequel.hosts_in(frozen))
    faults = [problem for host in hosts.values() for problem in host["problems"] if problem["fault"]]
    assert listings["doctor"]["ok"] == (not faults)
    if frozen.name == "0.1.0":
        # It had no diff and undo commands. The changelog tells its users to install again.
        assert faults
        assert all(
            re.search(r" is missing, which .ringfence-(diff|undo) needs", fault["message"])
            for fault in faults
        )
        user.ringfence("install", *sequel.hosts_in(frozen))
        assert user.json("doctor", cwd=user.home / "plain", status=None)["ok"]
    else:
        assert faults == []
    for name in ("claude", "codex", "gemini"):
        assert "it_spawn" in hosts[name]["servers"][0]["tools"]
        assert len(hosts[name]["commands"]) >= 2
    assert hosts["claude"]["last_event"]


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"f": ["1:a", "needs:a", "b=", "c="], "g": ["needs:x"]}, []),
        ({"f": ["1:a", "b="]}, []),
        ({}, ["f is gone"]),
        ({"f": ["1:a", "needs:a"]}, ["f has lost b="]),
        ({"f": ["1:a", "needs:a", "b=", "needs:b"]}, ["f now needs:b"]),
    ],
)
def test_only_a_loss_or_a_new_demand_is_a_break(now, found):
    assert surface.breaks({"f": ["1:a", "needs:a", "b="]}, now) == found


def test_the_hook_names_its_hosts(upgraded, frozen):
    user = upgraded()
    for flag in ("-h", "--help"):
        usage = user.run(user.programs / "ringfence-hook", flag).stdout
        assert all(host in usage for host in sequel.hosts_in(frozen) if host != "pi")
    user.run(user.programs / "ringfence-hook", status=2)
