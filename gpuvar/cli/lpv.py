"""The commands of the long-period-variable search."""

COMMANDS = ()
