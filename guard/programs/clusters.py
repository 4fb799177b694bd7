"""Finds the Kubernetes cluster that `kubectl` or `helm` would reach, as they do themselves."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import Any

from guard.analysis.call import ProgramCall
from guard.analysis.values import is_known, without_marks
from guard.programs.stages import is_named_as_live
from guard.programs.targets import Naming

_THIS_MACHINE = "localhost"
_LOCAL_CONTEXTS = "kind-* k3d-* minikube microk8s colima colima-* orbstack docker-desktop rancher-desktop"
# Each of these also makes its cluster the current one.
_STARTS_A_LOCAL_CLUSTER = ("kind create", "k3d cluster create", "minikube start")
_SWITCHES_THE_CLUSTER = ("use-context", "kubectx", "update-kubeconfig", "get-credentials", "kubeconfig save")


def context_of(naming: Naming) -> list[str]:
    """Returns a list with the name of the Kubernetes context, which is empty if that cannot be told."""
    named = naming.values("--context --kube-context $HELM_KUBECONTEXT")
    if named or _is_switched_earlier(naming.call):
        return named[-1:]
    currents = (settings.get("current-context") for settings in _kubeconfigs(naming))
    return [without_marks(name) for name in currents if name and isinstance(name, str)][:1]


def stages_of_cluster(naming: Naming) -> list[str]:
    """Returns the names that tell whether the cluster is live: its context, the namespace and its address."""
    contexts = context_of(naming)
    servers = naming.values("-s --server --kube-apiserver")
    if not servers and _is_local(naming.call, contexts):
        # A namespace called `production` is only a rehearsal there.
        return [_THIS_MACHINE]
    namespaces = naming.values("-n --namespace $HELM_NAMESPACE")
    if not servers and any(is_named_as_live(naming.call, context) for context in contexts):
        # If its address is on this machine, that is a tunnel.
        return contexts
    return [*contexts, *namespaces, *(servers or _servers_of(naming, contexts))]


def _is_local(call: ProgramCall, contexts: list[str]) -> bool:
    """Tells whether the context is that of a cluster on this machine, such as kind's or minikube's.

    With no context known, it tells whether the command has itself started such a cluster.
    """
    if not contexts:
        return any(name.startswith(_STARTS_A_LOCAL_CLUSTER) for name in call.analysis.opaque)
    return any(fnmatchcase(contexts[0], pattern) for pattern in _LOCAL_CONTEXTS.split())


def _is_switched_earlier(call: ProgramCall) -> bool:
    """Tells whether an earlier program in the command has changed the current Kubernetes context.

    The kubeconfig file on the disk is then out of date.
    """
    programs = [*call.analysis.opaque, *(change.program for change in call.analysis.changes.values())]
    return any(
        name.startswith(_STARTS_A_LOCAL_CLUSTER) or name.endswith(_SWITCHES_THE_CLUSTER) for name in programs
    )


def _servers_of(naming: Naming, contexts: list[str]) -> list[str]:
    """Returns a list with the address that the kubeconfig files give for the first context, if they do."""
    if not contexts:
        return []
    files = _kubeconfigs(naming)
    cluster = _entry(files, "context", contexts[0]).get("cluster")
    server = _entry(files, "cluster", cluster).get("server")
    return [without_marks(server)] if isinstance(server, str) else []


def _entry(files: list[dict[str, Any]], kind: str, name: object) -> dict[str, Any]:
    """Returns the context or the cluster of that name from kubeconfig files. The first that has it wins."""
    for settings in files:
        entries = settings.get(f"{kind}s")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.get("name") == name and isinstance(entry.get(kind), dict):
                return dict(entry[kind])
    return {}


def _kubeconfigs(naming: Naming) -> list[dict[str, Any]]:
    """Returns the parsed content of each kubeconfig file that the call would read, in order."""
    call, site = naming.call, naming.call.analysis.site
    if site.disk is None:
        return []
    default = site.environment.get("KUBECONFIG") or f"{site.home}/.kube/config"
    listed = (naming.values("--kubeconfig $KUBECONFIG") or [default])[-1]
    paths = [call.absolute(path) for path in listed.split(os.pathsep) if path and is_known(path)]
    texts = [site.disk.text_of(site.disk.real(path)) for path in paths]
    return [_parse_kubeconfig(call, text) for text in texts if text]


def _parse_kubeconfig(call: ProgramCall, text: str) -> dict[str, Any]:
    """Parses the text of a kubeconfig file, once for each analysis. A broken file gives an empty table."""
    import yaml

    memo = call.analysis.memo
    if ("kubeconfig", text) not in memo:
        try:
            memo["kubeconfig", text] = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError, RecursionError):
            memo["kubeconfig", text] = None
    settings = memo["kubeconfig", text]
    return settings if isinstance(settings, dict) else {}
