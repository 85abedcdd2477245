"""Why each zone gets what it gets, in sentences that a manager can repeat."""
