"""A home folder as one text file, which can be unpacked in another place at another time.

Each file follows a line `=== file MODE PATH`, and ends with one more line break than it has. In the place of
`file` there may be:

    link, folder   a symbolic link with its target, and an empty folder
    hardlink       one more name of the file whose path follows
    bytes          a file that is not text, compressed and in Base64
    baseline       a baseline, as JSON
    history        a stream for `git fast-import`, in an archive that does not have git's own files

What depends on the machine is a placeholder:

    <home>, <programs>, <python>, <site>   the home folder, and where Ringfence is installed
    <sha256 N PATH>, <crc32 PATH>          N digits of a path's digest, and its checksum
    <stamp PATH>                           the size, times and inode of a file that has not changed since
    <inode PATH>                           the inode alone
    <copy N>, <digest N>                   the file name and the digest of a copy that has placeholders in it
    <host>, <host pid>                     the agent's process, which is still running
    <s -1.5>, <ns -1500000000>             a moment, counted from the start of the last call
"""

import base64
import hashlib
import importlib.util
import json
import os
import re
import stat
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.release import baselines

# Each frozen release's folder, oldest first.
RELEASES = {name: Path(__file__).with_name(name) for name in ("0.1.0", "0.2.0")}

_HEADING = re.compile(r"^=== (file|link|folder|hardlink|bytes|baseline|history) (\d+) (.+)\n", re.M)
_MOMENT = re.compile(r"(?<![\w.])(\d{10})(\d{9}|\.\d+)(?![\w.])")
_INODE = re.compile(r'(\[\d+, \d{19}, (?:-1|\d{19}), |"[0-9a-f]{38}": )(\d+)')
_STATE = ".local/state/ringfence/"
_COPIES = f"{_STATE}checkpoints/copies/"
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
    return {name: item for name, item in _all_items_in(folder).items() if ".git" not in name.split("/")}


def _all_items_in(folder):
    items = {}
    for path in sorted(folder.rglob("*")):
        name, mode = path.relative_to(folder).as_posix(), stat.S_IMODE(path.lstat().st_mode)
        if path.is_symlink():
            items[name] = Item("link", 0, os.readlink(path))
        elif path.is_file():
            kind, text = _encoded(path.read_bytes())
            items[name] = Item(kind, mode, text)
        elif not any(path.iterdir()):
            items[name] = Item("folder", mode, "")
    return items


def _encoded(content):
    if content.startswith(baselines.HEADER):
        return "baseline", baselines.to_text(content)
    if b"\0" not in content and b"\r" not in content:
        with suppress(UnicodeDecodeError):
            return "file", content.decode()
    return "bytes", base64.b64encode(zlib.compress(content)).decode()


def content_of(item):
    """The bytes of a file of any kind."""
    if item.kind == "baseline":
        return baselines.from_text(item.text)
    if item.kind == "bytes":
        return zlib.decompress(base64.b64decode(item.text))
    return item.text.encode()


def pack(user):
    items = {name: item for name, item in _all_items_in(user.home).items() if f"{_STATE}locks" not in name}
    site = user.run(user.python, "-I", "-c", "import tracker; print(*tracker.__path__)").stdout.strip()
    places = _places(user, Path(site).parent) | {"<host>": _host()}
    inodes = {}
    for path in user.home.rglob("*"):
        name = path.relative_to(user.home).as_posix()
        if not name.startswith(_STATE):
            places |= {f"<sha256 {length} {name}>": _digest(path)[:length] for length in (64, 32, 24)}
            places[f"baseline-<crc32 {name}>"] = f"baseline-{_checksum(path)}"
            places[f"<stamp {name}>"] = _stamp(path)
            inodes[path.lstat().st_ino] = name
    for name in items:
        status = (user.home / name).lstat()
        if name.startswith(_STATE) and status.st_ino in inodes:
            items[name] = Item("hardlink", 0, inodes[status.st_ino])
    # Those in seconds include the ends of the jobs' patience, which may be yet to come.
    last = max(int(found) for item in items.values() for found in re.findall(r"\b\d{19}\b", item.text))

    def moment(found):
        delay = _nanoseconds(found) - last
        return f"<s {delay / 1e9}>" if "." in found[2] else f"<ns {delay}>"

    def inode(found):
        name = inodes.get(int(found[2]))
        return f"{found[1]}<inode {name}>" if name else found[0]

    def general(text):
        for placeholder, value in sorted(places.items(), key=lambda place: -len(place[1])):
            text = text.replace(value, placeholder)
        # The programs may name the same Python as `python3`.
        text = re.sub(r"<python>[\d.]+", "<python>", text)
        text = text.replace(f"processes/{os.getpid()}.", "processes/<host pid>.")
        text = re.sub(r'("(?:supervisor|waiter|owner|process)": )\[\d.*?\]', rf"\1[{_GONE}, 1.0, 1]", text)
        text = re.sub(r'"pid": \d+, "started": [\d.]+', f'"pid": {_GONE}, "started": 1.0', text)
        return _MOMENT.sub(moment, _INODE.sub(inode, text))

    copies = {name: item for name, item in items.items() if name.startswith(_COPIES)}
    for number, (name, item) in enumerate(copies.items()):
        if general(item.text) != item.text:
            places |= _names_of_copy(number, name.removeprefix(_COPIES).replace("/", ""))
    return {general(name): item._replace(text=general(item.text)) for name, item in items.items()}


def unpack(items, user):
    # The store comes last, since its records hold the other files' stamps, and times later than theirs.
    store = {name: item for name, item in items.items() if name.startswith(_STATE)}
    work = {name: item for name, item in items.items() if name not in store and item.kind != "history"}
    if history := items.get("shop"):
        user.git("init", "--quiet", "--initial-branch", "main")
        user.git("fast-import", "--quiet", text=history.text)
        user.git("read-tree", "HEAD")
    _fill_in(work, user)
    _fill_in(store, user)


def _fill_in(items, user):
    site = Path(importlib.util.find_spec("tracker").origin).parent.parent
    places, now = _places(user, site) | {"<host>": _host(), "<host pid>": str(os.getpid())}, time.time_ns()

    def value(found):
        match found[0][1:-1].split(" "):
            case ["sha256", length, name]:
                return _digest(user.home / name)[: int(length)]
            case ["crc32", name]:
                return _checksum(user.home / name)
            case ["inode", name]:
                return str((user.home / name).lstat().st_ino)
            case ["stamp", name]:
                return _stamp(user.home / name)
            case ["s", delay]:
                return str(now / 1e9 + float(delay))
            case ["ns", delay]:
                return str(now + int(delay))
        return places.get(found[0], found[0])

    def filled(text):
        return re.sub(r"<[^<>\n]+>", value, text)

    for name, item in items.items():
        if copy := re.search(r"<copy (\d+)>", name):
            places |= _names_of_copy(copy[1], hashlib.sha256(filled(item.text).encode()).hexdigest())
    put({filled(name): item._replace(text=filled(item.text)) for name, item in items.items()}, user.home)


def put(items, folder):
    for name, item in items.items():
        path = folder / name
        (path if item.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
        if item.kind == "link":
            path.symlink_to(item.text)
        elif item.kind == "hardlink":
            path.hardlink_to(folder / item.text)
        else:
            if item.kind != "folder":
                path.write_bytes(content_of(item))
            path.chmod(item.mode)


def _places(user, site):
    places = {"<home>": user.home, "<programs>": user.programs, "<python>": user.python, "<site>": site}
    return {placeholder: str(path) for placeholder, path in places.items()}


def _names_of_copy(number, digest):
    return {f"<copy {number}>": f"{digest[:2]}/{digest[2:]}", f"<digest {number}>": digest}


def _digest(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()


def _checksum(path):
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def _stamp(path):
    """That of a database goes on with that of its write-ahead log."""
    statuses = [each.lstat() for each in (path, Path(f"{path}-wal")) if os.path.lexists(each)]
    stamps = ((each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino) for each in statuses)
    return json.dumps([number for stamp in stamps for number in stamp])


def _host():
    """This process, as a record names one: its id, its start counted from the boot, and the boot."""
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    boot = int(boot_id.read_text()[:8], 16) if boot_id.exists() else 0
    return json.dumps([os.getpid(), round(psutil.Process().create_time() - psutil.boot_time(), 2), boot])


def _nanoseconds(found):
    return int(found[1]) * 10**9 + int(found[2].lstrip(".").ljust(9, "0"))
