"""Plans in money, nets and campaigns, and comparisons of them."""
