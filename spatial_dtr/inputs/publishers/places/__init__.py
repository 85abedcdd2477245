"""Which zones a row describes: boundaries, names, aliases and groups of zones."""
