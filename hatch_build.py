"""Puts the parser tables and the compiled models into the wheel, ready to load."""

import os
import sys
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuiltData(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from grammar.cache import write
        from grammar.lalr import tables_of
        from guard.powershell.models import catalog as cmdlets
        from guard.programs.models import catalog as programs
        from guard.tools.entries import catalog as tools

        self._folder = tempfile.TemporaryDirectory()
        for built in (tables_of("bash"), tables_of("powershell"), programs(), cmdlets(), tools()):
            shipped = os.path.relpath(built.shipped_path(), self.root)
            path = os.path.join(self._folder.name, shipped)
            write(path, built.build())
            build_data["force_include"][path] = shipped
