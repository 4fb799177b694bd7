"""Claude Code, by Anthropic."""

STATE = (
    "~/.claude",
    "~/.claude.json*",
    "$CLAUDE_CONFIG_DIR",
    "./.claude/settings.local.json",
    "~/.local/bin/claude*",
    "$XDG_DATA_HOME/claude",
    "$XDG_STATE_HOME/claude",
    "$TEMP/claude-*",
    "$CLAUDE_CODE_TMPDIR/claude-*",
)
