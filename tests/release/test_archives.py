"""The archives are whole, and hold nothing of the machine on which they were frozen."""

import fnmatch
import hashlib
import re

from tests.release import archive, records


def test_no_file_has_a_path_of_the_machine(frozen):
    # The freezer's home is in a temp folder, and so were the releases that it ran.
    for name, item in archive.read(frozen / "stored.txt").items():
        content = archive.content_of(item) if item.kind == "bytes" else item.text.encode()
        assert not re.search(rb"(?<![\w>])/(tmp|var|home|Users|root|opt)/", content), name


def test_each_copy_is_named_by_its_digest_once_unpacked(upgraded):
    copies = list((upgraded().home / records.STATE).glob("checkpoints/copies/??/*"))
    assert copies
    for path in copies:
        assert hashlib.sha256(path.read_bytes()).hexdigest() == path.parent.name + path.name


def test_each_row_of_the_table_of_records_has_a_frozen_record():
    names = [name for folder in archive.RELEASES.values() for name in archive.read(folder / "stored.txt")]
    for pattern in records.OPTIONAL:
        assert fnmatch.filter(names, pattern.replace("**/", "")), pattern
