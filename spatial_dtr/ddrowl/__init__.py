"""Deep doubly robust outcome-weighted learning of treatment rules."""
