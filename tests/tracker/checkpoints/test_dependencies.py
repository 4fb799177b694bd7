"""The command that makes a dependency folder match its manifest again."""

import json
import os
import shutil
import subprocess

import pytest

from tests.missing_tools import missing
from tracker.checkpoints.restore.dependencies import Reinstall, reinstall_command

PYTHON = os.path.join("env", "bin", "python")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text if isinstance(text, str) else json.dumps(text))


def empty(names):
    return dict.fromkeys(names.split(), "")


def managed(manager, others=""):
    return {"package.json": {"packageManager": manager}} | empty(others)


@pytest.mark.parametrize(
    ("folder", "files", "command"),
    [
        ("node_modules", empty("package.json"), "npm install"),
        ("node_modules", empty("package.json package-lock.json"), "npm ci"),
        ("node_modules", empty("package.json pnpm-lock.yaml"), "pnpm install --frozen-lockfile"),
        ("node_modules", empty("package.json yarn.lock"), "yarn install --frozen-lockfile"),
        ("node_modules", {"package.json": "[]", "yarn.lock": "#\n__metadata:\n"}, "yarn install --immutable"),
        ("node_modules", empty("package.json yarn.lock bun.lock"), "bun install --frozen-lockfile"),
        ("node_modules", managed("npm@10.0.0", "yarn.lock package-lock.json"), "npm ci"),
        ("node_modules", managed("pnpm@9.0.0", "package-lock.json"), "pnpm install"),
        ("node_modules", managed("yarn@4.1.0", "yarn.lock"), "yarn install --immutable"),
        ("node_modules", managed("yarn@1.22.0", "yarn.lock"), "yarn install --frozen-lockfile"),
        ("node_modules", managed("rm@1", "package-lock.json"), "npm ci"),
        (".venv", empty("pyproject.toml uv.lock requirements.txt"), "uv sync"),
        (".venv", {"pyproject.toml": "", "poetry.lock": 'lock-version = "2.1"'}, "poetry sync"),
        (".venv", {"pyproject.toml": "", "poetry.lock": 'lock-version = "2.0"'}, "poetry install --sync"),
        (".venv", empty("pyproject.toml pdm.lock"), "pdm sync --clean"),
        (".venv", empty("Pipfile Pipfile.lock"), "pipenv sync --dev"),
        (
            "env",
            empty("env/pyvenv.cfg requirements.txt pyproject.toml uv.lock"),
            f"{PYTHON} -m pip install -r requirements.txt",
        ),
        ("env", {"env/pyvenv.cfg": "uv = 0.9", "setup.py": ""}, f"uv pip install --python {PYTHON} -e ."),
        (
            "env/lib/python3.12/site-packages",
            empty("env/pyvenv.cfg setup.py"),
            f"{PYTHON} -m pip install -e .",
        ),
        (
            "lib/python3.12/site-packages",
            empty("pyvenv.cfg setup.py"),
            f"{os.path.join('bin', 'python')} -m pip install -e .",
        ),
        (
            "env",
            empty("env/conda-meta/history environment.yml"),
            f"conda env update --prefix .{os.sep}env --file environment.yml --prune",
        ),
        ("vendor", empty("composer.json"), "composer install"),
        ("vendor", empty("go.mod"), "go mod vendor"),
        ("vendor/bundle", empty("Gemfile"), "bundle install"),
        ("Pods", empty("Podfile"), "pod install"),
        (".dart_tool", {"pubspec.yaml": "dependencies:\n  flutter:\n    sdk: flutter\n"}, "flutter pub get"),
    ],
)
def test_the_projects_files_choose_the_command(tmp_path, folder, files, command):
    write(tmp_path, files)
    assert reinstall_command(str(tmp_path / folder)) == Reinstall(tuple(command.split()), str(tmp_path))


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("node_modules", "package-lock.json"),
        ("vendor", "package.json"),
        ("__pycache__", "requirements.txt pyproject.toml uv.lock"),
        ("venv", "requirements.txt"),
        ("venv", "venv/pyvenv.cfg pyproject.toml"),
    ],
)
def test_there_is_no_command_without_a_manifest_or_an_installer(tmp_path, folder, files):
    write(tmp_path, empty(files))
    assert reinstall_command(str(tmp_path / folder)) is None


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": {"workspaces": ["./apps/*"]}, "package-lock.json": ""}, "npm ci"),
        (
            {"package.json": {"workspaces": {"packages": ["**/web"]}}, "yarn.lock": ""},
            "yarn install --frozen-lockfile",
        ),
        (
            empty("package.json pnpm-lock.yaml") | {"pnpm-workspace.yaml": "packages:\n  - apps/**\n"},
            "pnpm install --frozen-lockfile",
        ),
    ],
)
def test_a_member_of_a_workspace_is_installed_from_its_top(tmp_path, files, command):
    write(tmp_path, files | empty("apps/web/package.json"))
    found = reinstall_command(str(tmp_path / "apps/web/node_modules"))
    assert found == Reinstall(tuple(command.split()), str(tmp_path))


@pytest.mark.parametrize("members", [None, ["*"], ["apps/*", "!apps/web"], 5])
def test_a_package_that_is_no_member_is_installed_by_itself(tmp_path, members):
    write(
        tmp_path, {"package.json": {"workspaces": members}} | empty("package-lock.json apps/web/package.json")
    )
    found = reinstall_command(str(tmp_path / "apps/web/node_modules"))
    assert found == Reinstall(("npm", "install"), str(tmp_path / "apps/web"))


def test_a_plan_goes_by_the_files_that_there_will_be(tmp_path):
    write(tmp_path, empty("package.json pnpm-lock.yaml"))
    later = {str(tmp_path / "package.json"), str(tmp_path / "package-lock.json")}
    assert reinstall_command(str(tmp_path / "node_modules"), later.__contains__).words == ("npm", "ci")


def test_the_real_npm_takes_an_upgrade_back(tmp_path):
    npm, project = shutil.which("npm") or missing("npm is not installed"), tmp_path / "app"
    environment = os.environ | {
        "HOME": str(tmp_path),
        "npm_config_cache": str(tmp_path / "cache"),
        "npm_config_offline": "true",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }

    def run(*arguments, folder=project):
        subprocess.run([npm, *arguments], cwd=folder, env=environment, check=True, capture_output=True)

    for version in ("1.0.0", "2.0.0"):
        write(tmp_path, {"lib/package.json": {"name": "lib", "version": version}})
        run("pack", "./lib", folder=tmp_path)
    write(project, {"package.json": {"name": "app"}})
    run("install", "../lib-1.0.0.tgz")
    before = {name: (project / name).read_text() for name in ("package.json", "package-lock.json")}
    run("install", "../lib-2.0.0.tgz")
    write(project, before)

    found = reinstall_command(str(project / "node_modules"))
    run(*found.words[1:], folder=found.folder)
    assert json.loads((project / "node_modules/lib/package.json").read_text())["version"] == "1.0.0"
