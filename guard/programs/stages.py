"""Tells a trial stage, such as `staging` or a loopback address, from one that is live."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from guard.analysis.call import ProgramCall
from guard.analysis.values import as_typed
from guard.programs.models import Model
from guard.programs.options import Arguments
from guard.programs.targets import Naming, host_of, is_own_loopback

_TRIAL_WORDS = frozenset(
    "dev devel develop development preview staging stage stg test testing qa uat sandbox local localstack "
    "nonprod preprod pr".split()
)
_LIVE_WORDS = frozenset(("prod", "production", "prd", "live"))


def is_trial(call: ProgramCall, model: Model, naming: Naming) -> bool:
    """Tells whether the stage that a call acts on is only for trials.

    It is if the model lists it, if it is on this machine, or if it is named as a trial and nowhere as live.
    """
    patterns = model.get("trial_stages", "").split()
    sources = model.get("stage", "")
    stages = naming.values(sources)
    if "selected" in sources.split() and not naming.values("-s --stack $TF_WORKSPACE"):
        stages.append(call.analysis.memo.get(("stage", call.name.split()[0], call.cwd), ""))
    if "folder" in sources.split():
        stages.append(call.cwd)
    if "*" in patterns:
        return True
    words: set[str] = set()
    for stage in stages:
        is_listed = any(fnmatchcase(as_typed(stage).lower(), pattern) for pattern in patterns)
        if is_listed or is_own_loopback(call, stage):
            return True
        words.update(_words(call, stage))
    return _LIVE_WORDS.isdisjoint(words) and not _TRIAL_WORDS.isdisjoint(words)


def is_named_as_live(call: ProgramCall, name: str) -> bool:
    """Tells whether a name has a word such as `prod` or `live` in it."""
    return not _LIVE_WORDS.isdisjoint(_words(call, name))


def select(call: ProgramCall, arguments: Arguments) -> None:
    """Notes the workspace or stack that later calls of this program in this folder work on."""
    is_plain = len(arguments.operands) == 1 and not arguments.has("--no-select", "-C", "--cwd")
    stage = arguments.operands[0] if is_plain else ""
    key = ("stage", call.name.split()[0], call.cwd)
    # Which of two choices holds depends on the branches that are taken.
    if call.analysis.memo.setdefault(key, stage) != stage:
        call.analysis.memo[key] = ""


def _words(call: ProgramCall, stage: str) -> list[str]:
    """Splits `ShopDevStack` or `envs/dev2.tfvars` into words, without those that name no stage."""
    site = call.analysis.site
    name, equals, value = stage.partition("=")
    if equals and "://" not in name:
        # Of settings, `env=dev` names a stage and `test_mode=false` does not.
        stage = value if re.search(r"(?i)env|stage", name) else ""
    if "://" in stage:
        stage = host_of(stage).partition(":")[0]
    for folder in (site.root, site.home):
        # The user's name may be `dev`, and the project may lie in `~/test`.
        if site.paths.is_within(stage, folder):
            stage = stage[len(folder) :]
            break
    # `.dev` is also a top-level domain.
    stage = re.sub(r"^(\w[\w.-]*)\.dev(?=$|[/:])", r"\1", stage)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stage).lower()
    joined = re.sub(r"\b(non|pre)[-_ ]prod(?:uction)?", r"\1prod", spaced)
    words: list[str] = []
    for part in re.split(r"[/\\]", joined):
        part_words = re.findall(r"[a-z]+", part)
        if part_words and part_words[-1] in _TRIAL_WORDS:
            # Terragrunt's users keep all their stages in a folder called `live`.
            words = [word for word in words if word != "live"]
        words += part_words
    return words
