"""The files through which each host runs the guard. A change to one could switch the guard off."""

from __future__ import annotations

# For each host, where such files are. Under "" are those in the root or the home folder, and under the name
# of an environment variable those in the folder that it names.
HOST_FILES: dict[str, dict[str, tuple[str, ...]]] = {
    "claude": {
        "": (".claude/settings.json", ".claude/settings.local.json"),
        "CLAUDE_CONFIG_DIR": ("settings.json",),
    },
    "codex": {
        "": (".codex/hooks.json", ".codex/config.toml"),
        "CODEX_HOME": ("hooks.json", "config.toml"),
    },
    "gemini": {
        "": (".gemini/settings.json",),
        "GEMINI_CLI_HOME": (".gemini/settings.json",),
    },
    "pi": {
        "": (
            ".pi/settings.json",
            ".pi/agent/settings.json",
            ".pi/extensions/ringfence",
            ".pi/agent/extensions/ringfence",
        ),
        "PI_CODING_AGENT_DIR": ("settings.json", "extensions/ringfence"),
    },
}
SETTINGS_FOLDERS = frozenset(name.partition("/")[0] for files in HOST_FILES.values() for name in files[""])
