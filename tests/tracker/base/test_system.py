"""macOS and Windows, simulated by what their documentation says."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tracker.base import processes, system

BOOT = 1_800_000_000.0


def on(monkeypatch, name, *, boot=BOOT, started=BOOT + 500):
    monkeypatch.setattr(system, "NAME", name)
    monkeypatch.setattr(psutil, "boot_time", lambda: boot)
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: started)


@pytest.mark.parametrize("name", ["win32", "darwin"])
def test_a_process_lives_on_while_the_boot_time_wobbles(monkeypatch, name):
    on(monkeypatch, name)
    identity = processes.identity_of(psutil.Process())
    as_released = [os.getpid(), 500.0, identity[2]]
    on(monkeypatch, name, boot=BOOT + 1)
    assert processes.living(identity) and processes.living(as_released)
    on(monkeypatch, name, started=BOOT + 510)
    assert not (processes.living(identity) or processes.living(as_released))


def test_on_linux_it_lives_on_when_the_clock_is_set(monkeypatch):
    on(monkeypatch, "linux")
    identity = processes.identity_of(psutil.Process())
    on(monkeypatch, "linux", boot=BOOT + 3600, started=BOOT + 4100)
    assert processes.living(identity)


@pytest.mark.parametrize(("name", "host"), [("win32", 4), ("linux", os.getppid())])
def test_a_virtual_environments_launcher_is_not_the_host(monkeypatch, name, host):
    def process(pid, path):
        return SimpleNamespace(
            pid=pid, name=lambda: path.rpartition("\\")[2], exe=lambda: path, create_time=float
        )

    scripts = "C:\\venv\\Scripts\\"
    parents = [
        process(os.getppid(), f"{scripts.lower()}python.exe"),
        process(2, f"{scripts}ringfence-hook.exe"),
        process(3, "C:\\Git\\bin\\bash.exe"),
        process(4, "C:\\node.exe"),
    ]
    on(monkeypatch, name)
    monkeypatch.setattr(psutil.Process, "parents", lambda self: parents)
    monkeypatch.setattr(sys, "executable", f"{scripts}python.exe")
    monkeypatch.setattr(sys, "_base_executable", "C:\\Python\\python.exe")
    assert processes.own_host()[0] == host
    assert system.bare_python().startswith(scripts) == (name != "win32")


def test_windows_gets_flags_in_place_of_a_new_session(monkeypatch):
    monkeypatch.setattr(system, "NAME", "win32")
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512)
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 134217728)
    assert system.apart() == {"creationflags": group | hidden}
    monkeypatch.setattr(system, "NAME", "darwin")
    assert system.apart() == {"start_new_session": True}
