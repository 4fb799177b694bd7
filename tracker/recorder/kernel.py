"""Speaks Linux's seccomp user notification, for x86-64 and arm64. seccomp_unotify(2) describes it.

libseccomp's bindings would need a C library that pip cannot install, for a filter this small.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import select
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tracker.base.c_calls import checked, last_error

OPEN, RESIZE, REMOVE, CREATE, SYMLINK, LINK, MOVE, MODE = (
    "open resize remove create symlink link move mode".split()
)
CURRENT_FOLDER = -100
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
OLDEST = (5, 6)

# Each call's name, its number on x86-64 and on arm64, what it does, and its first arguments. A `path` is
# followed if it is a link, and a `name` is not. Either starts at the `fd` before it. Writing through a
# descriptor or a mapping is not here, since the file was saved when it was opened. An access list sets the
# mode, and is an extended attribute.
_CALLS = """
open          2   -  open    path flags
creat        85   -  open    path
openat      257  56  open    fd path flags
openat2     437 437  open    fd path how
truncate     76  45  resize  path
ftruncate    77  46  resize  fd
fallocate   285  47  resize  fd
unlink       87   -  remove  name
rmdir        84   -  remove  name
unlinkat    263  35  remove  fd name
mkdir        83   -  create  name
mkdirat     258  34  create  fd name
mknod       133   -  create  name
mknodat     259  33  create  fd name
symlink      88   -  symlink - name
symlinkat   266  36  symlink - fd name
link         86   -  link    name name
linkat      265  37  link    fd name fd name flags
rename       82   -  move    name name
renameat    264  38  move    fd name fd name
renameat2   316 276  move    fd name fd name flags
chmod        90   -  mode    path
fchmod       91  52  mode    fd
fchmodat    268  53  mode    fd path
fchmodat2   452 452  mode    fd path - flags
setxattr    188   5  mode    path
lsetxattr   189   6  mode    name
fsetxattr   190   7  mode    fd
setxattrat  463 463  mode    fd path flags
io_uring_setup    425 425  absent
open_by_handle_at 304 265  absent  - - flags
prctl             157 167  hide
seccomp           317 277  own
pidfd_getfd       438 438  own
"""
# For each machine, its column above and its name in a filter.
MACHINES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _PAUSE, _FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER_AT, _MACHINE_AT, _ARGUMENTS_AT = 0, 4, 16
_X32_NUMBERS = 0x40000000
_SET_DUMPABLE, _SET_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 4, 36, 38
_SET_FILTER, _NEW_LISTENER, _NO_SIGNALS_ONCE_RECEIVED = 1, 1 << 3, 1 << 5
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_GO_ON = _WAKE_ON_SAME_CPU = 1
_REQUEST, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_NO_REQUEST = bytes(_REQUEST.size)
# No path is longer than a page of memory.
_PAGE = 4096
_PROC_FILE_SYSTEM = 0x9FA0
_RESOLVE_NO_SYMLINKS = 4
_WITHOUT_LINKS = struct.pack("QQQ", os.O_PATH | os.O_CLOEXEC, 0, _RESOLVE_NO_SYMLINKS)
_OPENAT2, _NO_FOLDER, _WITHOUT_LINKS_SIZE = map(ctypes.c_long, (437, CURRENT_FOLDER, len(_WITHOUT_LINKS)))

_libc = ctypes.CDLL(None, use_errno=True)


class Syscall(NamedTuple):
    """Describes one kind of system call, as a row of the table above does."""

    name: str
    # What it does, such as OPEN or MOVE.
    action: str
    # The kind of each of its first arguments: "fd", "path", "name", "flags", "how" or "-".
    arguments: list[str]
    # For each file that it names: the positions of a descriptor and of a path among the arguments, either of
    # which may be None, and whether a link at the path's end is followed.
    places: list[tuple[int | None, int | None, bool]]

    @property
    def renames(self) -> bool:
        """Tells whether it gives a file a name, beside or in place of the one that it has."""
        return self.action in (MOVE, LINK, SYMLINK)


class PausedCall(NamedTuple):
    """This is a system call that waits for our answer.

    Its `syscall` is None if the program is for another kind of machine, as a 32-bit one is.
    """

    id: int
    thread: int
    syscall: Syscall | None
    arguments: tuple[int, ...]


def syscalls_of(machine: str) -> dict[int, Syscall]:
    """Returns the system calls that the filter knows on that kind of machine, by their numbers there."""
    column, _ = MACHINES[machine]
    syscalls = {}
    for row in map(str.split, _CALLS.strip().splitlines()):
        name, _x86, _arm, action, *kinds = row
        if row[column] != "-":
            syscalls[int(row[column])] = Syscall(name, action, kinds, _places_among(kinds))
    return syscalls


def _places_among(kinds: list[str]) -> list[tuple[int | None, int | None, bool]]:
    """Returns for each file that arguments of these kinds name where its descriptor and its path stand.

    The third part says whether a link is followed. With no path, the first argument is a descriptor.
    """
    places: list[tuple[int | None, int | None, bool]] = []
    for position, kind in enumerate(kinds):
        if kind in ("path", "name"):
            has_folder = position > 0 and kinds[position - 1] == "fd"
            places.append((position - 1 if has_folder else None, position, kind == "path"))
    return places or [(0, None, True)]


def filter_for(machine: str) -> list[tuple[int, int, int, int]]:
    """Returns the BPF program that pauses the system calls which may change a file, and allows the rest.

    Each instruction has an operation, how many to skip if it holds and if not, and a value. All calls of a
    program for another kind of machine are paused. A few calls that we could not follow fail as if they did
    not exist.
    """
    allow, pause, absent = ((_RETURN, 0, 0, result) for result in (_ALLOW, _PAUSE, _FAIL_WITH | errno.ENOSYS))
    program = [(_LOAD, 0, 0, _MACHINE_AT), (_IF_EQUAL, 1, 0, MACHINES[machine][1]), pause]
    program += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _X32_NUMBERS), absent]
    for number, call in syscalls_of(machine).items():
        # A runtime that finds a call absent falls back on those that are paused.
        steps = [{"absent": absent, "own": allow}.get(call.action, pause)]
        if call.action == "hide":
            # A process that is not dumpable hides its paths from us. So that request is granted in name only.
            steps = [(_LOAD, 0, 0, _ARGUMENTS_AT), (_IF_EQUAL, 0, 3, _SET_DUMPABLE)]
            steps += [
                (_LOAD, 0, 0, _ARGUMENTS_AT + 8),
                (_IF_EQUAL, 0, 1, 0),
                (_RETURN, 0, 0, _FAIL_WITH),
                allow,
            ]
        elif call.name.startswith("open") and "flags" in call.arguments:
            flags_at = _ARGUMENTS_AT + 8 * call.arguments.index("flags")
            steps = [(_LOAD, 0, 0, flags_at), (_IF_ANY_BIT, 0, 1, WRITING), *steps, allow]
        program += [(_IF_EQUAL, 0, len(steps), number), *steps]
    return [*program, allow]


def install_filter() -> int:
    """Puts this process and its descendants under the filter for good. Returns a `Listener`'s descriptor."""
    program = filter_for(os.uname().machine)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    try:
        return _call("seccomp", _SET_FILTER, _NEW_LISTENER | _NO_SIGNALS_ONCE_RECEIVED, header)
    except OSError:
        # That flag came with Linux 5.19.
        return _call("seccomp", _SET_FILTER, _NEW_LISTENER, header)


class Listener:
    """A listener receives the system calls that the filter has paused, and answers them.

    Once its descriptor is closed, each call that would be paused fails with ENOSYS.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._syscalls = syscalls_of(os.uname().machine)
        self._machine = MACHINES[os.uname().machine][1]
        with suppress(OSError):  # Since Linux 6.6. It only saves time.
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CPU)

    def receive(self) -> PausedCall | None:
        """Waits for a paused system call and returns it, or None if its caller has gone meanwhile."""
        try:
            request = _REQUEST.unpack(fcntl.ioctl(self.descriptor, _RECEIVE, _NO_REQUEST))
        except (FileNotFoundError, InterruptedError):
            return None
        call_id, thread, _flags, number, machine, _address, *arguments = request
        syscall = self._syscalls[number] if machine == self._machine else None
        return PausedCall(call_id, thread, syscall, tuple(arguments))

    def is_unused(self) -> bool:
        """Tells whether the last process under the filter has ended."""
        poll = select.poll()
        poll.register(self.descriptor)
        return any(events & select.POLLHUP for _, events in poll.poll(0))

    def answer(self, call: PausedCall, error: int | None) -> None:
        """Ends the pause of a system call. If `error` is None, the call goes on.

        Otherwise it does nothing, and fails with that error number, or succeeds if that is 0.
        """
        response = _RESPONSE.pack(call.id, 0, -(error or 0), _GO_ON if error is None else 0)
        try:
            fcntl.ioctl(self.descriptor, _SEND, response)
        except FileNotFoundError:
            pass  # The caller was killed.


class ProcessMemory:
    """Reads another process's memory. One thread at a time may use it."""

    def __init__(self) -> None:
        self._buffer = ctypes.create_string_buffer(_PAGE)
        self._here = (ctypes.c_size_t * 2)(ctypes.addressof(self._buffer), _PAGE)
        self._there = (ctypes.c_size_t * 2)()
        self._one, self._none = ctypes.c_ulong(1), ctypes.c_ulong(0)

    def text_at(self, thread: int, address: int) -> str:
        """Returns the NUL-terminated string at that address in the thread's memory.

        It may reach into a second page.
        """
        size = self._fill(thread, address)
        text = self._buffer.value
        if len(text) >= size:
            text = text[:size]
            self._fill(thread, address + size)
            text += self._buffer.value
        return os.fsdecode(text)

    def bytes_at(self, thread: int, address: int, size: int) -> bytes:
        """Returns `size` bytes from that address in the thread's memory."""
        content = bytearray()
        while len(content) < size:
            content += ctypes.string_at(self._buffer, self._fill(thread, address + len(content)))
        return bytes(content[:size])

    def _fill(self, thread: int, address: int) -> int:
        """Copies the thread's memory from that address into the buffer, and returns the number of bytes.

        It reads only up to the end of the page, since the next one may not exist.
        """
        self._there[:] = [address, _PAGE - address % _PAGE]
        return checked(
            _libc.process_vm_readv(thread, self._here, self._one, self._there, self._one, self._none)
        )


def execute(program: Sequence[str], environment: list[bytes]) -> OSError:
    """Replaces this process with the program. It returns only if that fails, and then with the error.

    Unlike Python's own `execvpe`, the C library's gives a script with no `#!` line to the shell.
    """
    words = [os.fsencode(word) for word in program]
    _libc.execvpe(words[0], _c_strings(words), _c_strings(environment))
    return last_error()


def _c_strings(strings: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    """Returns the strings as a C array with a null pointer at its end."""
    return (ctypes.c_char_p * (len(strings) + 1))(*strings)


def adopt_orphans() -> None:
    """Makes this process the new parent of any descendant whose own parent dies.

    Some systems let only an ancestor read a process's memory. This also lets us tell when the last one ends.
    """
    _call("prctl", _SET_SUBREAPER, 1, 0, 0, 0)


def borrow_descriptor(process: int, descriptor: int) -> int:
    """Returns a duplicate, in this process, of one of another process's descriptors."""
    handle = os.pidfd_open(process)
    try:
        return _call("pidfd_getfd", handle, descriptor, 0)
    finally:
        os.close(handle)


def has_no_link(path: str) -> bool:
    """Tells whether none of the names in the path is a symbolic link, as far as they exist."""
    handle = _libc.syscall(_OPENAT2, _NO_FOLDER, os.fsencode(path), _WITHOUT_LINKS, _WITHOUT_LINKS_SIZE)
    if handle >= 0:
        os.close(handle)
    return bool(handle >= 0 or ctypes.get_errno() == errno.ENOENT)


def is_in_proc(descriptor: int) -> bool:
    """Tells whether the open file or folder is on the `/proc` file system."""
    facts = (ctypes.c_long * 32)()
    checked(_libc.fstatfs(descriptor, facts))
    return bool(facts[0] == _PROC_FILE_SYSTEM)


def _call(name: str, *arguments: int | bytes) -> int:
    """Makes the system call of that name, and returns its result. It raises an OSError if the call fails."""
    number = next(number for number, call in syscalls_of(os.uname().machine).items() if call.name == name)
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in (number, *arguments))
    return checked(_libc.syscall(*words))
