"""Draw from the posterior: its density, the coordinates of the true logits, and the chains."""
