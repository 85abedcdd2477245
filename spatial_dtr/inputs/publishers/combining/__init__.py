"""Records as one value for each zone and year, and the measures side by side."""
