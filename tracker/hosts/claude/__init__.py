"""This package supports Claude Code, by Anthropic. `STATE` lists where that keeps its own files."""

STATE = (
    "~/.claude",
    "~/.claude.json*",
    "$CLAUDE_CONFIG_DIR",
    "./.claude/settings.local.json",
    "./.claude/.cc-writes",
    "$XDG_CONFIG_HOME/anthropic",
    "$XDG_DATA_HOME/applications/claude-*",
    "~/.local/bin/claude*",
    "$XDG_DATA_HOME/claude",
    "$XDG_STATE_HOME/claude",
    "$TEMP/claude-*",
    "$CLAUDE_CODE_TMPDIR/claude-*",
)
