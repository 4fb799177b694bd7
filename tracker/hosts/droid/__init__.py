"""Factory Droid."""

STATE = ("~/.factory", "$FACTORY_HOME_OVERRIDE/.factory")
