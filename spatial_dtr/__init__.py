"""Turn health data into the best use of a scarce resource."""
