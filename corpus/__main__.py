"""`python -m corpus`."""

from __future__ import annotations

import click

from corpus.confirmation import confirm
from corpus.observe import observe
from corpus.options import options
from corpus.questions import questions
from corpus.replay import replay
from corpus.runs import runs
from corpus.scenarios import scenarios
from corpus.scripts import scripts
from guard.cli import console


@click.group(
    commands=[confirm, observe, options, questions, replay, runs, scenarios, scripts],
    context_settings={"help_option_names": ["-h", "--help"]},
)
def corpus() -> None:
    """Measures the guard against collections of commands."""


if __name__ == "__main__":
    console.run(corpus, "python -m corpus", None)
