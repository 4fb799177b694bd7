"""Keeps Ringfence from a developer's own database server, in a test and in each process that it starts.

A test that announces `dropdb shop` must not have this machine's database of that name dumped. Ringfence
connects only to a server that it has found listening, so these are hidden from it:

- ports below 10000. The tests' servers get theirs from the system, which gives out higher ones;
- sockets, and the programs of container engines, outside the folders in a temporary folder.

A process is often started with `-I` and an environment of its own, so a .pth file is what runs this in it.
"""

import os
import sys

_LOWEST_OWN_PORT = 10_000
_PACKAGE = "tracker.checkpoints.store.databases"
# The developer may also use this environment's `ringfence`, with the real home folder and outside a test.
_START = (
    "import os; (os.environ.get('HOME') != {home!a} or 'PYTEST_CURRENT_TEST' in os.environ)"
    " and os.path.exists({path!a}) and exec(open({path!a}).read(), {{'__name__': 'own_servers'}})\n"
)


def install(site_packages, home):
    """Make each later process of that environment run this file, unless its HOME is `home`."""
    path = os.path.join(site_packages, "ringfence_tests_own_servers.pth")
    draft = f"{path}.{os.getpid()}"
    with open(draft, "w", encoding="ascii") as file:
        file.write(_START.format(home=home, path=os.path.abspath(__file__)))
    os.replace(draft, path)


def _is_scratch(path):
    """The servers' default sockets are in /tmp itself, and the tests' are in folders of it."""
    folder = os.path.dirname(os.path.realpath(path))
    roots = ("/tmp", os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp")
    return any(folder.startswith(os.path.join(os.path.realpath(root), "")) for root in roots)


def _hide_listeners(module):
    on_port, on_socket = module.on_port, module.on_socket
    module.on_port = lambda port: on_port(port) if port >= _LOWEST_OWN_PORT else []
    module.on_socket = lambda path: on_socket(path) if _is_scratch(path) else []


def _hide_engines(module):
    find_program = module.find_program

    def find_own(name, *arguments, **options):
        path = find_program(name, *arguments, **options)
        is_engine = name.startswith(("docker", "podman"))
        return None if path and is_engine and not _is_scratch(path) else path

    module.find_program = find_own


_CHANGES = {f"{_PACKAGE}.listeners": _hide_listeners, f"{_PACKAGE}.programs": _hide_engines}


class _Finder:
    """It changes the modules as they are loaded, so that no process imports more than it would."""

    def find_spec(self, name, path, target=None):
        if name not in _CHANGES:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            load = spec.loader.exec_module

            def load_and_change(module):
                load(module)
                _CHANGES[name](module)

            spec.loader.exec_module = load_and_change
        return spec


assert not _CHANGES.keys() & sys.modules.keys(), "Ringfence was imported before the tests could fence it in."
sys.meta_path.insert(0, _Finder())
