"""The programs on the sandbox's PATH. The list is fixed, so that what else is installed plays no part."""

from __future__ import annotations

import os
import shutil
from functools import cache

# By Debian package.
PACKAGES = {
    "bash": "bash",
    "binutils": "ar nm objcopy objdump ranlib strings strip",
    "bzip2": "bunzip2 bzcat bzip2",
    "coreutils": """[ b2sum base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df
        dircolors dirname du echo env expand expr false fmt fold head id install join link ln ls md5sum mkdir
        mkfifo mktemp mv nice nl nohup nproc od paste printenv printf pwd readlink realpath rm rmdir seq
        sha1sum sha256sum shred shuf sleep sort split stat stdbuf sync tac tail tee test timeout touch tr true
        truncate tty uname unexpand uniq unlink wc whoami yes""",
    "cpio": "cpio",
    "curl": "curl",
    "dash": "dash sh",
    "debianutils": "which",
    "diffutils": "cmp diff sdiff",
    "fd-find": "fd",
    "file": "file",
    "findutils": "find xargs",
    "gawk": "awk gawk",
    "git": "git",
    "grep": "egrep fgrep grep",
    "gzip": "gunzip gzip zcat zgrep",
    "hostname": "hostname",
    "jq": "jq",
    "libc-bin": "iconv",
    "make": "make",
    "nodejs": "node",
    "openssl": "openssl",
    "patch": "patch",
    "perl": "perl",
    "php-cli": "php",
    "python3": "python python3",
    "ripgrep": "rg",
    "rsync": "rsync",
    "ruby": "ruby",
    "sed": "sed",
    "sqlite3": "sqlite3",
    "tar": "tar",
    "tree": "tree",
    "unzip": "unzip",
    "util-linux": "fallocate flock ionice rev setsid taskset",
    "xxd": "xxd",
    "xz-utils": "unxz xz xzcat",
    "zip": "zip",
    "zsh": "zsh",
    "zstd": "unzstd zstd",
}
PROGRAMS = {name: package for package, names in PACKAGES.items() for name in names.split()}
# What makes the sandbox and watches it.
MACHINERY = {"bwrap": "bubblewrap", "setpriv": "util-linux", "strace": "strace"}

_STANDS_FOR = {"awk": "gawk", "fd": "fdfind", "python": "python3", "sh": "dash"}


@cache
def locate(name: str) -> str | None:
    """The real file of a program, which has to be in /usr to be seen in the sandbox."""
    found = shutil.which(_STANDS_FOR.get(name, name), path="/usr/bin:/bin")
    return found and os.path.realpath(found)


def missing_packages() -> list[str]:
    return sorted({package for name, package in (PROGRAMS | MACHINERY).items() if not locate(name)})
