import platform
import re
import shutil
import subprocess

import pytest

from tests.missing_tools import missing
from tracker.recorder import kernel

# These are younger than Debian 12's headers. From number 424 on, all machines have the same.
YOUNG = {"fchmodat2": 452, "setxattrat": 463}


@pytest.mark.parametrize("machine", kernel.MACHINES)
def test_the_numbers_are_those_of_the_kernels_headers(machine):
    folder = f"/usr/{machine}-linux-gnu/include"
    options = [] if machine == platform.machine() else ["-nostdinc", f"-I{folder}"]
    if not shutil.which("gcc"):
        missing("gcc is not installed")
    ours = {call.name: number for number, call in kernel.syscalls_of(machine).items()}
    names = {call.name for each in kernel.MACHINES for call in kernel.syscalls_of(each).values()}
    source = "#include <asm/unistd.h>\n" + "".join(f'"{name}" __NR_{name}\n' for name in names)
    done = subprocess.run(["gcc", "-E", "-P", *options, "-"], input=source, capture_output=True, text=True)
    if done.returncode:
        (missing if machine == "aarch64" else pytest.skip)(f"{folder} has no headers")
    assert ours == YOUNG | {name: int(number) for name, number in re.findall(r'"(\w+)" (\d+)', done.stdout)}


def outcome(machine, name, *arguments, of_machine=None):
    """Runs the filter as the kernel would."""
    number = next((at for at, call in kernel.syscalls_of(machine).items() if call.name == name), 1000)
    words = {0: number, 4: kernel.MACHINES[of_machine or machine][1]}
    words |= {16 + 8 * at: value for at, value in enumerate(arguments)}
    program, at, held = kernel.filter_for(machine), 0, 0
    while program[at][0] != 0x06:
        operation, if_so, if_not, value = program[at]
        held = words.get(value, 0) if operation == 0x20 else held
        holds = {0x15: held == value, 0x35: held >= value, 0x45: held & value}.get(operation)
        at += 1 + (if_so if holds else if_not)
    return {0x7FFF: "goes on", 0x7FC0: "pauses", 0x0005: f"errno {program[at][3] & 0xFFFF}"}[
        program[at][3] >> 16
    ]


@pytest.mark.parametrize("machine", kernel.MACHINES)
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("openat", 0, 0, 0), "goes on"),
        *((("openat", 0, 0, flag), "pauses") for flag in (1, 2, 0o100, 0o1000)),
        (("openat2",), "pauses"),
        (("renameat2",), "pauses"),
        (("read",), "goes on"),
        (("seccomp",), "goes on"),
        (("io_uring_setup",), "errno 38"),
        (("open_by_handle_at", 0, 0, 0), "goes on"),
        (("open_by_handle_at", 0, 0, 1), "errno 38"),
        (("prctl", 4, 0), "errno 0"),
        (("prctl", 4, 1), "goes on"),
        (("prctl", 15, 0), "goes on"),
    ],
)
def test_the_filter(machine, call, expected):
    assert outcome(machine, *call) == expected


def test_a_call_of_another_machine_is_paused():
    assert outcome("x86_64", "read", of_machine="aarch64") == "pauses"
