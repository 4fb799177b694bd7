"""Records that secrets go to another machine."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.values import shown
from guard.leaks.files import is_replaced
from guard.programs.targets import host_of, is_loopback, without_login

_MAX_NAMED = 3


def report_sending(call: ProgramCall, secrets: list[str], addresses: list[str]) -> None:
    """Records a leak for each address on another machine. With none, where they go is not known."""
    for address in addresses or [""]:
        if secrets and not is_this_machine(address) and not _is_secret_store(address):
            reason = f"sends the secrets in {listed(secrets)} to another machine"
            call.destroy(reason, destination_of(address), "", action=changes.LEAK)


def report_values(call: ProgramCall, files: list[str], prose: list[str], addresses: list[str]) -> None:
    """Reports the values from the project's env files that stand in other files, or in text for people."""
    site = call.analysis.site
    addresses = [address for address in addresses or [""] if not is_this_machine(address)]
    if site.inspector is None or site.disk is None or not addresses:
        return
    texts = list(prose)
    for path in files:
        texts += call.read(path).texts
        for place in call.resolve(path) if path != "-" else ():
            if not is_replaced(call.analysis, place, 0, len(call.analysis.changes)):
                texts.append(site.disk.text_of(place) or "")
    text = shown("\n".join(texts))
    variables = site.inspector.text(site.root, text) if text.strip("*\n") else []
    for address in addresses if variables else ():
        reason = f"sends the value of {listed(variables)} to another machine"
        call.destroy(reason, destination_of(address), "", action=changes.LEAK)


def is_this_machine(address: str) -> bool:
    """Tells whether a URL, a host, or scp's `host:path` leads to this machine."""
    if address.lower().startswith("file:") or address == "::1":
        return True
    if host_of(address).partition(":")[0] == "host.docker.internal":
        return True
    # scp's `localhost:/srv/app` has a path where an address has a port.
    return is_loopback(address) or ("://" not in address and is_loopback(address.partition(":")[0]))


def _is_secret_store(address: str) -> bool:
    """Tells whether an address is the API of Vault's key-value engine, at one of its usual mounts."""
    return "/v1/secret/" in address or "/v1/kv/" in address


def destination_of(address: str) -> str:
    """Returns the host or the bucket, so that one grant covers every path there."""
    scheme, slashes, _ = address.partition("://")
    if not slashes:
        return without_login(shown(address).partition(":")[0]).partition("/")[0]
    return f"{scheme}://{host_of(address)}" if scheme in ("s3", "gs") else host_of(address)


def listed(secrets: list[str]) -> str:
    """Returns the first few distinct names as a list for a message, and how many more there are."""
    names = list(dict.fromkeys(secrets))
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
