"""How fast this machine is, and whether its devices give the right answers."""
