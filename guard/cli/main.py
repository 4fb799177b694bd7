"""This module is the command line of `guard-check`."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

import click

from guard.cli import console
from guard.cli.batch import check_batch
from guard.cli.checker import Checker, Result
from guard.cli.formats.lines import gcc_lines, json_lines
from guard.cli.formats.text import TextFormat
from guard.cli.rows import SHELLS
from guard.cli.scripts import NotAScript, read_script, shell_of
from guard.policy import PARSERS

# For completion only: the paths need not exist, and may be spelled for another system.
_PATH = click.Path(readable=False, allow_dash=True)
_MIN_WIDTH = 40
_PIPED_WIDTH = 120


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("files", nargs=-1, type=_PATH, metavar="[FILE]...")
@click.option("-c", "commands", multiple=True, metavar="COMMAND", help="Check this command.")
@click.option(
    "--batch", type=_PATH, metavar="FILE", help="Check JSON Lines of commands; print a report each."
)
@click.option("--write", type=_PATH, help="Check a plain write to this path.")
@click.option("--root", type=_PATH, metavar="DIR", help="The project. Default: the current folder.")
@click.option("--cwd", type=_PATH, metavar="DIR", help="Where the command starts. Default: the root.")
@click.option("--home", type=_PATH, metavar="DIR", help="What ~ stands for. Default: your home folder.")
@click.option("--shell", type=click.Choice(SHELLS), help="Default: by extension or #! line, else bash.")
@click.option("--parser", type=click.Choice(PARSERS), help="The bash parser. Default: the parser setting.")
@click.option("--format", "form", type=click.Choice(["text", "json", "gcc", "sarif"]), help="Default: text.")
@click.option("--explain", is_flag=True, help="List every effect, what is opaque, and the settings used.")
@click.version_option(package_name="ringfence", message="%(prog)s %(version)s")
def guard_check(
    files: tuple[str, ...],
    commands: tuple[str, ...],
    batch: str | None,
    write: str | None,
    parser: str | None,
    form: str | None,
    explain: bool,
    **context: str | None,
) -> int:
    """Says what a shell command or script would change, without running it.

    With no input named, or with - as FILE, it reads standard input. It exits with 0 for allow and warn,
    1 for ask and block, and 2 for a wrong call or a file that cannot be checked.

    \b
    Examples:
      guard-check -c 'cd /tmp && echo x > f.txt'
      guard-check --explain scripts/*.sh
    """
    inputs = len(commands) + [bool(files), batch is not None, write is not None].count(True)
    if inputs > 1:
        quoting = " Quote the whole command after -c." if commands and files else ""
        raise click.UsageError(f"Give only one of -c, FILE..., --batch and --write.{quoting}")
    if not inputs and console.is_terminal(sys.stdin):
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    checker = Checker({key: value for key, value in context.items() if value is not None}, parser)

    if batch is not None:
        if form not in (None, "json"):
            raise click.UsageError(f"--batch prints JSON Lines, so it cannot take --format {form}.")
        check_batch(batch, checker)
        return 0

    errors: list[str] = []
    results: Iterable[Result]
    try:
        if commands:
            results = [checker.command(commands[0])]
        elif write is not None:
            results = [checker.write(write)]
        else:
            results = _check_scripts(files or ["-"], checker, errors)
        verdicts = _print(results, errors, form or "text", explain)
    except ValueError as error:
        raise console.Failure(str(error)) from error
    if errors:
        return console.WRONG_CALL
    return 1 if verdicts & {"ask", "block"} else 0


def main(arguments: Sequence[str] | None = None) -> None:
    console.run(guard_check, "guard-check", arguments)


def _check_scripts(names: Iterable[str], checker: Checker, errors: list[str]) -> Iterator[Result]:
    """Yields the result for each script file, or for standard input as `-`.

    One that cannot be read is reported on standard error and added to `errors`, and the others are still
    checked.
    """
    for name in names:
        try:
            text = read_script(name)
            shell = checker.flags.get("shell") or shell_of(name, text)
            # Only a file gets `script`, which switches directives on: standard input may be an agent's.
            as_file = {} if name == "-" else {"file": name}
            if os.path.isfile(name) and not name.startswith("/dev/") and as_file:
                as_file["script"] = os.path.abspath(name)
        except (OSError, NotAScript) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            errors.append(f"{'standard input' if name == '-' else name}: {reason}")
            console.complain("Error", errors[-1])
        else:
            yield checker.command(text, shell=shell, **as_file)


def _print(results: Iterable[Result], errors: list[str], form: str, explain: bool) -> set[str]:
    """Prints the results as they come, and returns their verdicts."""
    if form == "sarif":
        from guard.cli.formats.sarif import sarif_log

        results = list(results)
        console.say(sarif_log(results, errors))
        return {result.report.verdict for result in results}
    lines_of = {"json": json_lines, "gcc": gcc_lines, "text": _text_format(explain).lines}[form]
    verdicts = set()
    for result in results:
        verdicts.add(result.report.verdict)
        for line in lines_of(result):
            console.say(line)
    return verdicts


def _text_format(explain: bool) -> TextFormat:
    """Returns the format for people, fitted to the width, colours and encoding of standard output."""
    width = shutil.get_terminal_size().columns if console.is_terminal(sys.stdout) else _PIPED_WIDTH
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return TextFormat(explain, console.wants_colour(), max(width, _MIN_WIDTH), encoding)
