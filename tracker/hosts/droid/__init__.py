"""This package supports Factory Droid. `STATE` lists where that keeps its own files."""

STATE = ("~/.factory", "$FACTORY_HOME_OVERRIDE/.factory")
