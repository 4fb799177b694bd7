"""Lists the files outside a project that a program is likely to overwrite though no command names them."""

from __future__ import annotations

import os

from guard.spellings import real_path
from tracker.base.files import FILE, look
from tracker.base.paths import is_home_or_above, is_within, real_home
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.places import AffectedPlace
from tracker.checkpoints.store.saver import MIB

# Installers and careless tests overwrite these. A file that is made to hold a key or a token, such as
# `.netrc` or `.npmrc`, does not belong here, and neither does one that a running program keeps writing.
HOME_SETTINGS = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .inputrc
    .zshenv .zprofile .zshrc .zlogin .zlogout .kshrc .mkshrc .cshrc .tcshrc .config/fish/config.fish
    .config/powershell/Microsoft.PowerShell_profile.ps1 Documents/PowerShell/Microsoft.PowerShell_profile.ps1
    .gitconfig .gitignore .gitignore_global .gitattributes .config/git/config .config/git/ignore
    .config/git/attributes .hgrc .ssh/config .editorconfig .vimrc .config/nvim/init.vim .config/nvim/init.lua
    .emacs .nanorc .tmux.conf .screenrc .tool-versions .config/mise/config.toml .config/starship.toml
    .psqlrc .sqliterc .Rprofile .gdbinit
""".split()

MAX_FILES = 5000
_MAX_LINKS = 200


def home_settings() -> list[AffectedPlace]:
    """Returns a place for each well-known settings file of the home folder, unless that file is large.

    Many people keep these files elsewhere and link to them, so a link's target is a place too.
    """
    home = real_home()
    paths = []
    for name in HOME_SETTINGS:
        folder, file_name = os.path.split(os.path.join(home, *name.split("/")))
        if folder != home and not os.path.isdir(folder):
            continue
        path = os.path.join(folder if folder == home else real_path(folder), file_name)
        paths.append(path)
        if os.path.islink(path):
            paths.append(real_path(path))
    return [AffectedPlace(path, False) for path in paths if not _is_large_file(path)]


def _is_large_file(path: str) -> bool:
    state = look(path)
    return state.kind == FILE and state.size > MIB


def link_targets(baselines: list[Baseline], coverage: Coverage) -> list[AffectedPlace]:
    """Returns the writable places outside the scanned folders to which links inside them lead.

    Only the links that are nearest to the top are followed.
    """
    links = [link for baseline in baselines for link in baseline.links()]
    targets: dict[str, None] = {}
    for link in sorted(links, key=lambda link: (link.count(os.sep), link))[:_MAX_LINKS]:
        target = real_path(link)
        if any(
            is_within(target, baseline.scope) or is_within(baseline.scope, target) for baseline in baselines
        ):
            continue
        is_writable = os.access(target if os.path.exists(target) else os.path.dirname(target), os.W_OK)
        is_skipped = coverage.is_skipped(link, is_folder=os.path.isdir(target))
        if is_writable and not is_skipped and not is_home_or_above(target):
            targets[target] = None
    places = [AffectedPlace(target, os.path.isdir(target)) for target in targets]
    # Single files come first, since a folder may use up the limit.
    return sorted(places, key=lambda place: place.recursive)
