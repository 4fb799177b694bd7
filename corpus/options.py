"""`python -m corpus options`: holds the catalog against what the real programs say of themselves."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import click

from corpus import toolbox
from corpus.observe import tools_option
from corpus.sandbox import Sandbox, SandboxError
from guard.cli.console import Failure, say
from guard.display import printable
from guard.programs.models import catalog_model
from guard.programs.options import FLAG

_NAME = r"(?<![\w-])--?(?:\[no-\])?[A-Za-z#?][\w.-]*"
_PLACE = re.compile(r"file|dir|path|folder|prefix|dest", re.IGNORECASE)
_WRITES = re.compile(
    r"\b(writ|sav|output|stor|creat|log|dump|export|delet|remov|install|cache)", re.IGNORECASE
)


class Option(NamedTuple):
    """One line of a help text. `value` is the placeholder of a value that has to follow, or empty."""

    names: tuple[str, ...]
    value: str
    meaning: str


def options_in(text: str) -> list[Option]:
    found = []
    lines = [*text.expandtabs().splitlines(), ""]
    for line, following in zip(lines, lines[1:], strict=False):  # noqa: RUF007
        if not re.match(rf" {{1,8}}{_NAME}", line):
            continue
        head, meaning = [*re.split(r"(?<!,) {2,}", line.strip(), maxsplit=1), ""][:2]
        spelling = re.match(rf"(?:{_NAME}(?:[ =]\S+?(?=, -))?(?:, +| (?=--))?)+", head)
        assert spelling
        rest = head[spelling.end() :]
        # A placeholder is marked as one, or stands alone before the gap.
        placeholder = r"=\S+| (?:<[^>]*>|[A-Z_]{2,}\b)"
        if meaning:
            placeholder += r"| [a-z]\w*$"
        value = re.match(placeholder, rest)
        names = tuple(name.replace("[no-]", "").rstrip(".") for name in re.findall(_NAME, spelling[0]))
        found.append(Option(names, value[0][1:] if value else "", meaning or f"{rest} {following}".strip()))
    return found


def differences(model: dict[str, Any], real: list[Option]) -> Iterator[tuple[str, Option]]:
    """Each option that the model lacks or misreads, if that can matter, after the word for how."""
    kinds = model["kinds"]
    readings = [model, *(model | overlay for _, overlay in model["when"])]
    may_prove = model.get("strict") and any(map(_may_be_read_only, readings))
    counts_operands = any(not role.startswith(("read", "text")) for role in model.get("operands", ()))
    for option in real:
        unknown = [name for name in option.names if not _is_known(name, kinds)]
        if unknown and _PLACE.search(option.value) and _WRITES.search(option.meaning):
            yield "may write", option
        elif option.value and counts_operands and any(kinds.get(name, FLAG) == FLAG for name in option.names):
            yield "takes a value", option
        elif unknown and may_prove:
            yield "unknown", option


def _may_be_read_only(model: dict[str, Any]) -> bool:
    first = [*model.get("operands", ()), "read"][0]
    acts = model.get("changes") or model.get("system") or not first.startswith(("read", "text", "command"))
    return not model.get("opaque") and bool(model.get("inert") or not acts)


def _is_known(name: str, kinds: dict[str, str]) -> bool:
    spellings = (name, name[1:], f"-{name}", name.replace("--no-", "--"))
    return name in ("--help", "--version", "-NUM", "-#") or any(spelling in kinds for spelling in spellings)


def model_for(words: list[str]) -> dict[str, Any] | None:
    if words[0] == "git" and len(words) > 1:
        words = [f"git-{words[1]}", *words[2:]]
    model = catalog_model(words[0])
    for word in words[1:]:
        model = model and model.get("commands", {}).get(word)
    return model or None


def help_of(words: list[str], sandbox: Sandbox) -> str:
    # git's --help opens a manual, and curl's gives a selection.
    asking = {"git": "-h", "curl": "--help all"}.get(words[0], "--help")
    return sandbox.output_of(f"env COLUMNS=200 {shlex.join(words)} {asking}")


@click.command()
@click.argument("programs", nargs=-1, metavar="[PROGRAM]...")
@tools_option
def options(programs: tuple[str, ...], tools: tuple[str, ...]) -> int:
    """Lists the options in a program's real help that its model lacks or misreads.

    A PROGRAM may have subcommands, as in 'git blame'. With none, it takes all that the sandbox has.
    Exits 1 if there is such an option.
    """
    try:
        sandbox = Sandbox(tools=tools)
    except SandboxError as error:
        raise Failure(str(error), "docs/testing.md says what the sandbox needs.") from None
    status = 0
    for program in programs or sorted(toolbox.PROGRAMS):
        words = program.split() or [""]
        model = model_for(words)
        if model is None:
            say(printable(f"{program}: has no model"))
        elif not (real := options_in(help_of(words, sandbox))):
            say(printable(f"{program}: is not there, or its help lists no options"))
        else:
            for how, option in differences(model, real):
                spelling = " ".join((*option.names, option.value)).strip()
                say(printable(f"{program}: {how}: {spelling}  {option.meaning[:80]}"))
                status = 1
    return status
