"""This package supports Kilo. All but its names is in `tracker.hosts.plugin`."""

STATE = ("$XDG_CONFIG_HOME/kilo", "$XDG_DATA_HOME/kilo", "$XDG_STATE_HOME/kilo*", "$TEMP/kilo")
