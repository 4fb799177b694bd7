"""This package supports OpenCode. All but its names is in `tracker.hosts.plugin`."""

STATE = ("$XDG_CONFIG_HOME/opencode", "$XDG_DATA_HOME/opencode", "$XDG_STATE_HOME/opencode", "$TEMP/opencode")
