"""A baseline of format 1 as JSON, so that the archive can put placeholders for its paths and stamps.

A stored baseline has a key for each folder, which is a hash of the stamps in it. The JSON says instead
whether that key was still right, and the right one is worked out again where the baseline is unpacked.
"""

import json
import marshal
import os
import zlib

HEADER = b"ringfence baseline 1\n"
_CHECKSUM_BYTES = 4
_MARSHAL_VERSION = 2
_WRONG_KEY = 0


def to_text(content):
    *head, folders = marshal.loads(content[len(HEADER) + _CHECKSUM_BYTES :])
    readable = {}
    for folder, (key, size, states) in folders.items():
        is_right = None if key is None else key == _key_of(folder)
        readable[folder] = is_right, size, marshal.loads(states)
    return json.dumps([*head, readable])


def from_text(text):
    *head, readable = json.loads(text)
    folders = {}
    for folder, (is_right, size, states) in readable.items():
        key = {None: None, False: _WRONG_KEY, True: _key_of(folder)}[is_right]
        packed = marshal.dumps({name: _as_tuple(state) for name, state in states.items()}, _MARSHAL_VERSION)
        folders[folder] = key, size, packed
    body = marshal.dumps((*head, folders), _MARSHAL_VERSION)
    return HEADER + zlib.adler32(body).to_bytes(_CHECKSUM_BYTES) + body


def _key_of(folder):
    if not os.path.isdir(folder):
        return _WRONG_KEY
    names = os.listdir(folder)
    statuses = (os.lstat(os.path.join(folder, name)) for name in names)
    stamps = (
        (each.st_mode, each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino) for each in statuses
    )
    return hash((*stamps, zlib.crc32(os.fsencode("/".join(names)))))


def _as_tuple(value):
    return tuple(map(_as_tuple, value)) if isinstance(value, list) else value
