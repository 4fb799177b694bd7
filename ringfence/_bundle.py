"""Imports our modules from one file that the wheel ships.

A hook is a new process for each event, and finding and opening each of its 80 modules took a third of its
time. With no such file for this Python, or where a source has been edited, the usual import takes over.
"""

import marshal
import os
import sys

# importlib.machinery has the same two, and costs more to import than this saves for a short event.
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from io import FileIO
    from types import ModuleType

NAME = f"ringfence/modules-{MAGIC_NUMBER.hex()}.built"
_PACKAGES = ("grammar", "guard", "tracker")


def build(root: str) -> bytes:
    """An index, and then the code. The index has each source's path and size, and where its code is."""
    from pathlib import Path

    index, code = {}, bytearray()
    for path in sorted(path for package in _PACKAGES for path in Path(root, package).rglob("*.py")):
        file, source = path.relative_to(root).as_posix(), path.read_bytes()
        # With no docstrings, which only the commands' help needs.
        compiled = marshal.dumps(compile(source, file, "exec", dont_inherit=True, optimize=2))
        name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        index[name] = marshal.dumps((file, len(source), len(code), len(compiled)))
        code += compiled
    packed = marshal.dumps(index)
    return len(packed).to_bytes(4) + packed + code


def use(root: str) -> None:
    """`root` is the folder that the packages are installed in."""
    try:
        sys.meta_path.insert(0, _Bundle(root, open(f"{root}/{NAME}", "rb", buffering=0)))  # noqa: SIM115
    except (OSError, EOFError, ValueError, TypeError):
        pass


class _Bundle:
    def __init__(self, root: str, file: "FileIO") -> None:
        self._root, self._file = root, file
        self._index = marshal.loads(file.read(int.from_bytes(file.read(4))))
        self._start = file.tell()

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Python lets one thread at a time in here, so the file's position is safe."""
        try:
            file, size, offset, length = marshal.loads(self._index[name])
            path = self._root + os.sep + file.replace("/", os.sep)
            self._file.seek(self._start + offset)
            code = marshal.loads(self._file.read(length)) if os.stat(path).st_size == size else None
        except (KeyError, OSError, EOFError, ValueError, TypeError):
            return None
        spec = ModuleSpec(name, self, origin=path, loader_state=code)  # type: ignore[arg-type]
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(path)]
        return code and spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        spec = module.__spec__
        assert spec is not None
        module.__file__ = spec.origin
        exec(spec.loader_state, module.__dict__)
