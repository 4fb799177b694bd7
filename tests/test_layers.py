"""Holds the layers that docs/architecture.md describes."""

import ast
import re
import sys
from collections import Counter, defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

from guard.settings.schema import FEATURES
from tracker import checkpoints, features
from tracker.hosts import registry

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "grammar": {"grammar"},
    "guard": {"grammar", "guard"},
    "tracker": {"grammar", "guard", "tracker"},
}
LIBRARY_USERS = {
    "lark": ("grammar/tables.py",),
    "bashlex": ("grammar/bash/bashlex_frontend.py",),
    "git": ("tracker/git/history.py",),
    "filelock": ("tracker/base/lock_files.py",),
    "jiter": ("tracker/base/storage.py",),
    "mcp": ("tracker/mcp/", "tracker/install/server_sample.py"),
    "mcp_types": ("tracker/mcp/",),
    "anyio": ("tracker/mcp/",),
    "tomlkit": ("tracker/hosts/",),
    "yaml": (
        "tracker/parks/",
        "tracker/checkpoints/restore/dependencies.py",
        "guard/tasks/packages.py",
        "guard/programs/clusters.py",
        "guard/databases/compose_files.py",
        "guard/databases/frameworks/rails.py",
    ),
    "rich": ("tracker/cli/", "tracker/review/screen/"),
    "textual": ("tracker/review/screen/",),
    "pygments": ("tracker/review/screen/",),
    "pathspec": ("tracker/checkpoints/scans/coverage.py",),
    "rapidfuzz": ("tracker/checkpoints/history/line_edits.py", "tracker/review/screen/diff_words.py"),
    "zstandard": ("tracker/checkpoints/store/copies/packed.py",),
    "pyfastcdc": ("tracker/checkpoints/store/copies/packed.py",),
    "_typeshed": ("tracker/checkpoints/store/copies/packed.py",),
    "sqlparse": ("guard/stores/sql_words.py",),
    "dotenv": (
        "guard/assignments.py",
        "guard/databases/compose_variables.py",
    ),
    "psutil": ("tracker/",),
    "click": ("guard/cli/", "tracker/cli/"),
}
# From the top down. Each may import those below it, and those beside it as long as that makes no circle.
TRACKER_LAYERS = [
    "cli",
    "install audit mcp review",
    "hosts",
    "dispatch features",
    "jobs roadmap parks restate recorder",
    "checkpoints",
    "gate",
    "secrets",
    "git",
    "base",
]
CHECKPOINT_LAYERS = [
    "reactions task_ends recordings erasure exports",
    "upkeep",
    "restore",
    "history",
    "commits",
    "capture",
    "scans",
    "repository",
    "store",
]
# Folders in formats that other tools have set. They are the same on every host.
FOLDERS_NAMED_AFTER_A_HOST = {".pi", ".pi-subagents", "Cursor", ".cursor-server"}


@cache
def tree_of(path):
    return ast.parse((ROOT / path).read_text(encoding="utf-8"))


@cache
def nodes_in(tree):
    return list(ast.walk(tree))


@cache
def files_of(package):
    paths = [path.relative_to(ROOT).as_posix() for path in sorted((ROOT / package).rglob("*.py"))]
    assert paths
    return paths


@cache
def is_module(name):
    path = ROOT / name.replace(".", "/")
    # By the listing, since a disk that ignores letter case would take the class `Project` for a module.
    return path.parent.is_dir() and not {path.name, f"{path.name}.py"}.isdisjoint(listing(path.parent))


@cache
def listing(folder):
    return {path.name for path in folder.iterdir()}


@cache
def texts_in(tree):
    """All strings but the docstrings."""
    docstrings = {node.value for node in nodes_in(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in nodes_in(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def last_name_of(node):
    """Returns `b` for both `b` and `a.b`, and an empty text for any other expression."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


@cache
def imports_of(path):
    """At any depth. Text that spells one of our modules counts too, since it is imported sooner or later."""
    names = []
    for node in nodes_in(tree_of(path)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names += [name if is_module(name) else node.module for name in inner]
        elif isinstance(node, ast.Call) and last_name_of(node.func).endswith(("__import__", "import_module")):
            names += [first.value for first in node.args[:1] if isinstance(first, ast.Constant)]
    spelled = (
        re.fullmatch(r"((?:grammar|guard|tracker)(?:\.\w+)+)\.?", text) for text in texts_in(tree_of(path))
    )
    return names + [found[1] for found in spelled if found and is_module(found[1])]


def all_imports(package):
    return [(path, name) for path in files_of(package) for name in imports_of(path)]


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")


def imports_between_parts(folder):
    """Each import from one of the folder's modules or packages to another, with the two names."""
    package, depth = folder.replace("/", "."), folder.count("/") + 1
    for path, name in all_imports(folder):
        part = path.removesuffix(".py").split("/")[depth]
        if name.startswith(f"{package}.") and part not in ("__init__", other := name.split(".")[depth]):
            yield part, other, path


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    def is_allowed(path, top):
        is_own_or_standard = top in MAY_IMPORT[package] or top in sys.stdlib_module_names
        return is_own_or_standard or path.startswith(LIBRARY_USERS.get(top, ()))

    assert [item for item in all_imports(package) if not is_allowed(item[0], item[1].split(".")[0])] == []


def test_the_guard_cannot_run_anything():
    runners = {"subprocess", "multiprocessing", "socket", "ctypes"}
    assert [item for item in all_imports("grammar") + all_imports("guard") if item[1] in runners] == []


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, Python may end `(...)*+` in the wrong place. An atomic group does the same job."""
    texts = [
        (path, text) for name in MAY_IMPORT for path in files_of(name) for text in texts_in(tree_of(path))
    ]
    assert [item for item in texts if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", item[1])] == []


def test_the_analysis_knows_no_verdicts():
    judging = ("guard.policy", "guard.judge", "guard.rules", "guard.report", "guard.settings")
    found = [item for part in ("analysis", "bash", "programs") for item in all_imports(f"guard/{part}")]
    assert [item for item in found if item[1].startswith(judging)] == []


def test_the_analysis_imports_no_interpreter_and_no_program():
    above = [f"guard.{part}" for part in ("bash", "powershell", "cmd", "inline", "programs")]
    found = all_imports("guard/analysis")
    assert [item for item in found if any(is_within(item[1], package) for package in above)] == []


@pytest.mark.parametrize(
    ("folder", "layers"), [("tracker", TRACKER_LAYERS), ("tracker/checkpoints", CHECKPOINT_LAYERS)]
)
def test_no_part_imports_one_above_it(folder, layers):
    depth = {part: number for number, layer in enumerate(layers) for part in layer.split()}
    parts = {path.removeprefix(f"{folder}/").removesuffix(".py").split("/")[0] for path in files_of(folder)}
    assert parts - {"__init__"} == set(depth)
    assert [item for item in imports_between_parts(folder) if depth[item[1]] < depth[item[0]]] == []


@pytest.mark.parametrize("folder", ["tracker", "tracker/checkpoints", "tracker/hosts"])
def test_no_parts_import_each_other_in_a_circle(folder):
    graph = defaultdict(set)
    for part, other, path in imports_between_parts(folder):
        # The registry names the hosts in order to load them late, and they are built on what is beside it.
        if not (path == "tracker/hosts/registry.py" and other in registry.HOMES):
            graph[part].add(other)
    assert list(TopologicalSorter(graph).static_order())


def test_others_use_checkpoints_through_its_one_module():
    found = [item for item in all_imports("tracker") if item[1].startswith("tracker.checkpoints.")]
    assert [item for item in found if not item[0].startswith("tracker/checkpoints/")] == []


def test_checkpoints_offers_at_run_time_what_it_shows_the_type_checker():
    branch = next(
        node for node in tree_of("tracker/checkpoints/__init__.py").body if isinstance(node, ast.If)
    )
    typed = {alias.name: node.module for node in branch.body for alias in node.names}
    table = next(node for node in ast.walk(branch) if isinstance(node, ast.Dict))
    homes = ast.literal_eval(table).items()
    assert typed == {name: f"tracker.checkpoints.{home}" for home, names in homes for name in names.split()}
    for name, home in typed.items():
        assert getattr(checkpoints, name) is getattr(import_module(home), name)


def test_only_the_door_of_the_store_knows_its_layout():
    inside = "tracker/checkpoints/store/copies/"
    formats = [
        f"{inside.replace('/', '.')}{name}" for name in ("packs", "packed", "loose", "contents", "batches")
    ]

    def names_the_layout(path):
        """The names of the store's folders and of its ledger would be among the parts of a state path."""
        calls = [node for node in nodes_in(tree_of(path)) if isinstance(node, ast.Call | ast.Tuple)]
        texts = [set(re.findall(r"[\w.]+", " ".join(texts_in(node)))) for node in calls]
        return any(
            "checkpoints" in words and words & {"copies", "clones", "packs", "usage"} for words in texts
        )

    def uses_a_private_name(path):
        source = ast.unparse(tree_of(path))
        return re.search(r"\bcopies\._|store\.copies import .*\b_", source)

    users = [path for path in files_of("tracker") if path.startswith("tracker/checkpoints/")]
    assert [path for path in users if names_the_layout(path)] == []
    assert [
        item for item in all_imports("tracker") if item[1] in formats and not item[0].startswith(inside)
    ] == []
    assert [path for path in files_of("tracker") if uses_a_private_name(path)] == []


def test_a_stamp_is_read_by_the_names_of_its_fields():
    def indexes_a_stamp(node):
        return isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith(".stamp")

    assert [path for path in files_of("tracker") if any(map(indexes_a_stamp, nodes_in(tree_of(path))))] == []


def test_only_the_git_package_starts_git():
    def starts_git(node, imports):
        if isinstance(node, ast.List | ast.Tuple) and not {"subprocess", "asyncio"}.isdisjoint(imports):
            return any(ast.unparse(first) in ("'git'", "git") for first in node.elts[:1])
        is_start = isinstance(node, ast.Call) and ast.unparse(node.func).startswith(("subprocess.", "os."))
        return is_start and any(re.match(r"f?['\"]git\b", ast.unparse(first)) for first in node.args[:1])

    starters = [
        path
        for path in files_of("tracker")
        if any(starts_git(node, imports_of(path)) for node in nodes_in(tree_of(path)))
    ]
    assert starters == ["tracker/git/commands.py"]


@cache
def words_in(tree):
    names = [getattr(node, key, None) for node in nodes_in(tree) for key in ("id", "attr", "name", "arg")]
    texts = {*filter(None, names), *texts_in(tree)} - FOLDERS_NAMED_AFTER_A_HOST
    return {word.lower() for text in texts for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", text)}


@pytest.mark.parametrize("host", registry.HOMES)
def test_a_host_is_named_only_in_its_folder_and_the_registry(host):
    package = registry.HOMES[host].package
    naming = {path for path in files_of("tracker") if host in words_in(tree_of(path))}
    if host == "cursor":
        # A screen has a cursor of its own.
        naming -= set(files_of("tracker/review/screen"))
    naming |= {path for path, name in all_imports("tracker") if is_within(name, package)}
    assert naming - set(files_of(package.replace(".", "/"))) == {"tracker/hosts/registry.py"}


def test_no_folder_has_over_25_modules():
    counts = Counter(path.rpartition("/")[0] for path in files_of("tracker"))
    assert {folder: count for folder, count in counts.items() if count > 25} == {}


def test_the_table_of_features_covers_the_setting():
    assert sorted(feature.name for feature in features.FEATURES) == sorted(FEATURES)
    for feature in features.FEATURES:
        assert bool(feature.follower) == bool(feature.when_on or feature.always)
        offers = {feature.follower: "follow", feature.tools: "TOOLS", feature.plan_warnings: "warnings_about"}
        for module in filter(None, offers):
            assert is_within(module, f"tracker.{feature.name}")
            assert hasattr(import_module(module), offers[module])
