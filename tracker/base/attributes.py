"""Reads and sets what a file has besides its content and mode: its owner, ACL and extended attributes.

An ACL counts as one of the attributes, as it does on Linux. Windows' owners and ACLs are not read.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from tracker.base import system

# A user's id and a group's. It is empty for those that this process gives to a new file.
Owner = tuple[int, ...]
# Each attribute's name, and its value in hexadecimal.
Attributes = tuple[tuple[str, str], ...]

POSIX_ACL = "system.posix_acl_access"
APPLE_ACL = "com.apple.system.Security"
# These grant rights, or vouch for the content. So they belong to one version of a file, as its mode does.
_OF_ONE_VERSION = (
    "system.posix_acl_",
    "security.capability",
    "security.ima",
    "security.evm",
    "com.apple.cs.",
    APPLE_ACL,
)
# macOS puts these on most files by itself, and lets no program set them.
_SYSTEMS_OWN = ("com.apple.provenance", "com.apple.macl")
# Where SELinux runs, every file has a label, and a new file gets that of its folder.
_LABEL = "security.selinux"
# This is as large as Linux allows. Only a resource fork of macOS can be larger.
_MAX_VALUE_BYTES = 64 * 1024
_DEFAULT_OWNER: Owner = (os.geteuid(), os.getegid()) if hasattr(os, "geteuid") else (0, 0)


def owner_of(status: os.stat_result) -> Owner:
    """Returns a file's user and group ids, or () if they are those that this process gives to a new file."""
    owner = status.st_uid, status.st_gid
    return () if owner == _DEFAULT_OWNER else owner


def set_owner(path: str, owner: Owner) -> None:
    """Gives a file that user and group, and follows no link. () stands for those of this process.

    Without the right to give a file away it sets only the group, or else nothing.
    """
    if owner_of(os.lstat(path)) == owner or not hasattr(os, "lchown"):
        return
    user, group = owner or _DEFAULT_OWNER
    try:
        os.lchown(path, user, group)
    except OSError:
        with suppress(OSError):
            os.lchown(path, -1, group)


def is_out_of_reach(owner: Owner) -> bool:
    """Tells whether this process lacks the right to give a new file that owner."""
    if not owner or os.geteuid() == 0:
        return False
    user, group = owner
    return user != os.geteuid() or group not in (os.getegid(), *os.getgroups())


def attributes_of(path: str) -> Attributes:
    """Returns the attributes that are worth saving with a version. Most files have none."""
    values = values_of(path)
    if not values:
        return ()
    if _LABEL in values and values[_LABEL] == values_of(os.path.dirname(path)).get(_LABEL):
        del values[_LABEL]
    return tuple(
        (name, value.hex()) for name, value in sorted(values.items()) if len(value) <= _MAX_VALUE_BYTES
    )


def values_of(path: str) -> dict[str, bytes]:
    """Returns the file's extended attributes that can be read, by their names. It follows no link."""
    calls = _system_calls()
    values = {}
    try:
        names = calls.listxattr(path, follow_symlinks=False) if calls else []
    except OSError:
        return {}
    for name in names:
        if name not in _SYSTEMS_OWN:
            with suppress(OSError):
                values[name] = calls.getxattr(path, name, follow_symlinks=False)
    return values


def set_value(path: str, name: str, value: bytes | None) -> None:
    """Sets an extended attribute of a file, or removes it if `value` is None.

    It does nothing where the file system or the user's rights do not allow that.
    """
    if calls := _system_calls():
        with suppress(OSError):
            if value is None:
                calls.removexattr(path, name, follow_symlinks=False)
            else:
                calls.setxattr(path, name, value, follow_symlinks=False)


def belongs_to_one_version(name: str) -> bool:
    """Tells whether an attribute grants rights or vouches for the content, and so must not pass to another
    version.
    """
    return name.startswith(_OF_ONE_VERSION)


def _system_calls() -> Any:
    """Returns a module with the four `xattr` functions of `os`, or None where the system has none."""
    if system.NAME == "darwin":
        from tracker.base import apple_attributes

        return apple_attributes
    return os if hasattr(os, "listxattr") else None
