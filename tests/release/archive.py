"""A home folder as one text file, which can be unpacked in another place at another time.

Each file follows a line `=== file MODE PATH`, and ends with one more line break than it has. Links and empty
folders are alike. The project's history is a stream for `git fast-import`. What depends on the machine is a
placeholder:

    <home>, <programs>, <python>, <site>   the home folder, and where Ringfence is installed
    <sha256 N PATH>                        the first N digits of the digest of a path in the home folder
    <stamp PATH>                           the size, times and inode of a file that has not changed since
    <host>, <host pid>                     the agent's process, which is still running
    <s -1.5>, <ns -1500000000>             a moment, counted from the start of the last call
"""

import hashlib
import importlib.util
import json
import os
import re
import stat
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_HEADING = re.compile(r"^=== (file|link|folder|history) (\d+) (.+)\n", re.M)
_MOMENT = re.compile(r"(?<![\w.])(\d{10})(\d{9}|\.\d+)(?![\w.])")
_REFLOG = "shop/.git/logs/HEAD"
_STATE = ".local/state/ringfence/"
# Above any system's highest process id.
_GONE = 2**22 + 1


class Item(NamedTuple):
    kind: str
    mode: int
    text: str


def read(path):
    _, *parts = _HEADING.split(path.read_text(encoding="utf-8"))
    rows = zip(*[iter(parts)] * 4, strict=True)
    return {name: Item(kind, int(mode, 8), text[:-1]) for kind, mode, name, text in rows}


def write(path, items):
    parts = (f"=== {kind} {mode:o} {name}\n{text}\n" for name, (kind, mode, text) in sorted(items.items()))
    path.write_text("".join(parts), encoding="utf-8")


def items_in(folder):
    """All but git's own files."""
    items = {}
    for path in folder.rglob("*"):
        name, mode = path.relative_to(folder).as_posix(), stat.S_IMODE(path.lstat().st_mode)
        if ".git" in name.split("/"):
            continue
        if path.is_symlink():
            items[name] = Item("link", 0, os.readlink(path))
        elif path.is_file():
            items[name] = Item("file", mode, path.read_text(encoding="utf-8"))
        elif not any(path.iterdir()):
            items[name] = Item("folder", mode, "")
    return items


def pack(user):
    items = {name: item for name, item in items_in(user.home).items() if f"{_STATE}locks" not in name}
    items[_REFLOG] = Item("file", 0o644, (user.home / _REFLOG).read_text())
    items["shop"] = Item("history", 0, user.git("fast-export", "--all"))
    site = user.run(user.python, "-I", "-c", "import tracker; print(*tracker.__path__)").stdout.strip()
    places = _places(user, Path(site).parent) | {"<host>": _host()}
    for name in items:
        digest = _digest(user.home / name)
        places |= {f"<sha256 {length} {name}>": digest[:length] for length in (64, 32, 24)}
        if name.startswith("shop/") and items[name].kind == "file":
            places[f"<stamp {name}>"] = _stamp(user.home / name)
    # Those in seconds include the ends of the jobs' patience, which may be yet to come.
    last = max(int(found) for item in items.values() for found in re.findall(r"\b\d{19}\b", item.text))

    def moment(found):
        delay = _nanoseconds(found) - last
        return f"<s {delay / 1e9}>" if "." in found[2] else f"<ns {delay}>"

    def general(text):
        for placeholder, value in sorted(places.items(), key=lambda place: -len(place[1])):
            text = text.replace(value, placeholder)
        text = text.replace(f"processes/{os.getpid()}.", "processes/<host pid>.")
        text = re.sub(r'("(?:supervisor|waiter)": )\[.*?\]', rf"\1[{_GONE}, 1.0, 1]", text)
        text = re.sub(r'"pid": \d+, "started": [\d.]+', f'"pid": {_GONE}, "started": 1.0', text)
        return _MOMENT.sub(moment, text)

    return {general(name): item._replace(text=general(item.text)) for name, item in items.items()}


def unpack(items, user):
    # The work tree comes first, since the records hold its stamps and times that are later than its own.
    work = {name: item for name, item in items.items() if name.startswith("shop/")}
    user.git("init", "--quiet", "--initial-branch", "main")
    user.git("fast-import", "--quiet", text=items["shop"].text)
    _fill_in(work, user)
    user.git("read-tree", "HEAD")
    _fill_in({name: item for name, item in items.items() if name != "shop" and name not in work}, user)


def _fill_in(items, user):
    site = Path(importlib.util.find_spec("tracker").origin).parent.parent
    places, now = _places(user, site) | {"<host>": _host(), "<host pid>": str(os.getpid())}, time.time_ns()

    def value(found):
        match found[0][1:-1].split(" "):
            case ["sha256", length, name]:
                return _digest(user.home / name)[: int(length)]
            case ["stamp", name]:
                return _stamp(user.home / name)
            case ["s", delay]:
                return str(now / 1e9 + float(delay))
            case ["ns", delay]:
                return str(now + int(delay))
        return places.get(found[0], found[0])

    def filled(text):
        return re.sub(r"<[^<>\n]+>", value, text)

    put({filled(name): item._replace(text=filled(item.text)) for name, item in items.items()}, user.home)


def put(items, folder):
    for name, (kind, mode, text) in items.items():
        path = folder / name
        (path if kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
        if kind == "link":
            path.symlink_to(text)
            continue
        if kind == "file":
            path.write_text(text, encoding="utf-8")
        path.chmod(mode)


def _places(user, site):
    places = {"<home>": user.home, "<programs>": user.programs, "<python>": user.python, "<site>": site}
    return {placeholder: str(path) for placeholder, path in places.items()}


def _digest(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()


def _stamp(path):
    status = path.lstat()
    return json.dumps([status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino])


def _host():
    """This process, as a record names one: its id, its start counted from the boot, and the boot."""
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    boot = int(boot_id.read_text()[:8], 16) if boot_id.exists() else 0
    return json.dumps([os.getpid(), round(psutil.Process().create_time() - psutil.boot_time(), 2), boot])


def _nanoseconds(found):
    return int(found[1]) * 10**9 + int(found[2].lstrip(".").ljust(9, "0"))
