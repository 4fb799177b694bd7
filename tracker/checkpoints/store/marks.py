"""Decides which owner, ACL and extended attributes a restored file gets. These are its marks.

The rights come back with the version, as its mode does. Other attributes, such as tags, are only added to,
since the user may have set them later. A version from git or from a merge takes over the marks of the file
that it replaces.
"""

from __future__ import annotations

from typing import NamedTuple

from tracker.base.attributes import (
    APPLE_ACL,
    POSIX_ACL,
    Owner,
    belongs_to_one_version,
    set_owner,
    set_value,
    values_of,
)
from tracker.base.files import FILE, FOLDER, FileState, look


class Marks(NamedTuple):
    """The marks are the owner, ACL and extended attributes to set on a restored file, link or folder."""

    # None leaves the owner that a new file gets in its folder.
    owner: Owner | None
    values: dict[str, bytes]
    # Whether the rights in `values` are all that it may have. A new file inherits some from its folder.
    is_complete: bool

    def give_to(self, path: str) -> None:
        """Sets the owner and the attributes on the path, as far as the user's rights allow.

        The caller sets the mode afterwards, since a new owner clears setuid.
        """
        if self.owner is not None:
            set_owner(path, self.owner)
        present = values_of(path)
        for name in present.keys() - self.values.keys():
            if self.is_complete and belongs_to_one_version(name):
                set_value(path, name, None)
        # An ACL may take away the right to write, which the other attributes need.
        for name in sorted(self.values, key=belongs_to_one_version):
            if present.get(name) != self.values[name]:
                set_value(path, name, self.values[name])

    def give_to_draft(self, draft: str) -> None:
        """Sets the owner and the attributes on a file that is yet to be renamed into place.

        It leaves out an ACL of macOS, which may forbid the renaming. `give_to_renamed` adds that.
        """
        values = {name: value for name, value in self.values.items() if name != APPLE_ACL}
        self._replace(values=values).give_to(draft)

    def give_to_renamed(self, path: str) -> None:
        """Sets the ACL of macOS, if there is one, now that the file has been renamed into place."""
        if APPLE_ACL in self.values:
            set_value(path, APPLE_ACL, self.values[APPLE_ACL])


def marks_for(path: str, wanted: FileState) -> Marks:
    """Returns the owner and attributes that the `wanted` version is to have, given what is there now."""
    now = look(path)
    is_replacing = now.kind == wanted.kind
    values = values_of(path) if is_replacing else {}
    owner = now.owner if is_replacing else None
    is_from_disk = wanted.kind == FOLDER or (wanted.kind == FILE and bool(wanted.stamp))
    if is_from_disk:
        # With an ACL, the group's part of the mode is only a limit. If the mode stays, the ACL has to stay
        # too, or the file's group would get those rights.
        staying = POSIX_ACL if now.mode == wanted.mode and wanted.kind == FILE else None
        for name in [name for name in values if belongs_to_one_version(name) and name != staying]:
            del values[name]
    if is_from_disk or wanted.owner:
        owner = wanted.owner
    values |= {name: bytes.fromhex(value) for name, value in wanted.attributes}
    return Marks(owner, values, is_complete=is_from_disk or is_replacing)
