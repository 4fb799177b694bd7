"""Lists the files through which each host runs the guard. A change to one could switch the guard off."""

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
    "copilot": {
        "": (
            ".copilot/hooks",
            ".copilot/settings.json",
            ".copilot/config.json",
            ".github/hooks/ringfence.json",
        ),
        "COPILOT_HOME": ("hooks", "settings.json", "config.json"),
    },
    "cursor": {"": (".cursor/hooks.json",)},
    "droid": {
        "": (".factory/settings.json", ".factory/settings.local.json", ".factory/hooks.json"),
        "FACTORY_HOME_OVERRIDE": (".factory/settings.json", ".factory/hooks.json"),
    },
    "grok": {
        "": (".grok/hooks", ".grok/config.toml", ".grok/disabled-hooks"),
        "GROK_HOME": ("hooks", "config.toml", "disabled-hooks"),
    },
    "kilo": {
        "": (".kilo/plugins/ringfence.js", ".config/kilo/plugins/ringfence.js"),
        "XDG_CONFIG_HOME": ("kilo/plugins/ringfence.js",),
    },
    "kimi": {"": (".kimi-code/config.toml",), "KIMI_CODE_HOME": ("config.toml",)},
    "opencode": {
        "": (".opencode/plugins/ringfence.js", ".config/opencode/plugins/ringfence.js"),
        "XDG_CONFIG_HOME": ("opencode/plugins/ringfence.js",),
    },
    "qwen": {"": (".qwen/settings.json",), "QWEN_HOME": ("settings.json",)},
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
# For the hosts whose settings choose the shell that a command is judged under: the names that their settings
# files have before `.json`, and their folders after a dot. A fork also reads those of its origin.
SHELL_SETTINGS_NAMES = {"opencode": ("opencode",), "kilo": ("kilo", "kilocode", "opencode")}
SETTINGS_FOLDERS = frozenset(name.partition("/")[0] for files in HOST_FILES.values() for name in files[""])
