"""Applies a model's `publishes` key: which package goes to which registry, and whether that is a trial."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name
from guard.analysis.values import as_typed, is_known
from guard.lookup import function_in
from guard.programs.declared import only_shows
from guard.programs.models import Model
from guard.programs.options import Arguments
from guard.programs.targets import Naming, host_of, is_loopback, runs_on_a_server, without_login

# For each ecosystem whose files are read, the function that completes what the command line says.
_READERS = {
    "npm": "npm.uploads",
    "pypi": "manifests.python_uploads",
    "crates.io": "manifests.cargo_uploads",
    "pub.dev": "manifests.dart_uploads",
}
_ADVICE = "Try it first with a dry run, or against a registry on this machine."
# An archive's name starts with its package's, as in `shop-1.0.0.gem` and `Shop.Core.1.0.0.nupkg`.
_ARCHIVE = r"([A-Za-z][\w.-]*?)(?:[-.]\d+\.\d.*\.(?:gem|nupkg|whl|tar\.gz|tgz|vsix|rockspec)|\.podspec.*)"
_TRIAL_WORD = r"test(?:ing|pypi)?|(?:pypi|nuget)test|poshtestgallery|staging|sandbox"


class Upload:
    """An upload is one package on its way to one registry.

    `package` is empty if its name is not known. `registry` is an address, a folder or a name from the
    program's settings, and is empty for the ecosystem's usual one.
    """

    __slots__ = ("package", "registry")

    def __init__(self, package: str, registry: str) -> None:
        self.package = package
        self.registry = registry


def find_uploads(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Records each package that a call publishes, by its arguments and the project's files."""
    if only_shows(call, model, arguments):
        return
    ecosystem = model["publishes"]
    naming = Naming(call, model, arguments, arguments.operands)
    package = _package_of_archive(call, naming.operands)
    for registry in _named_registries(naming, model.get("subject", "")):
        uploads = [Upload(package, registry)]
        # Another machine's files cannot be read.
        if ecosystem in _READERS and call.analysis.machine is None:
            uploads = function_in("guard.programs.releases", _READERS[ecosystem])(call, arguments, uploads[0])
        for upload in uploads:
            record_upload(call, ecosystem, upload, model.get("advice", _ADVICE))


def record_upload(call: ProgramCall, ecosystem: str, upload: Upload, advice: str) -> None:
    """Records a publication, unless its registry is only for trials."""
    # Maven writes a repository as `id::url`.
    registry = as_typed(upload.registry if "[" in upload.registry else upload.registry.rpartition("::")[2])
    if _is_for_trials(call, registry):
        return
    target = ecosystem
    if registry:
        target = host_of(registry) if "://" in registry else without_login(registry)
    if upload.package:
        target += f"/{upload.package}"
    elif call.analysis.machine is None:
        target += f" in {call.analysis.site.paths.show(call.cwd)}"
    call.destroy(
        "publishes a version that others can install at once", target, advice, action=changes.IRREVERSIBLE
    )


def _named_registries(naming: Naming, sources: str) -> list[str]:
    """Returns the values of the last source that is given. A variable may have several."""
    for source in reversed(sources.split()):
        values = naming.values(source)
        if values:
            return values if source.startswith("$") else values[-1:]
    return [""]


def _package_of_archive(call: ProgramCall, operands: list[str]) -> str:
    """Returns the package's name in the first operand that is named like its archive, or else ""."""
    for operand in operands:
        name = base_name(call.analysis.site.paths.slashed(operand))
        match = re.fullmatch(_ARCHIVE, name[:255])
        if match and is_known(match[1]):
            return match[1]
    return ""


def _is_for_trials(call: ProgramCall, registry: str) -> bool:
    """Tells whether a registry is a folder or a server on this machine, or is named as one for tests."""
    is_folder = re.match(r"file:|\.|/(?!/)|~|[A-Za-z]:[\\/]", registry)
    is_containers_host = host_of(registry).partition(":")[0] == "host.docker.internal"
    if is_folder or is_loopback(registry) or is_containers_host:
        return not runs_on_a_server(call)
    name = host_of(registry) if "://" in registry else registry
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    # Only at the start, since a company's shared registries have names such as `libs-release-local`.
    if words[:1] == ["local"] or words == ["verdaccio"]:
        return True
    return any(re.fullmatch(_TRIAL_WORD, word) for word in words)
