"""The product's own names that reports show. English shows them as a study file spells them."""

TERM_CONTEXT = "term"

_KEYS = """
id_column columns covariates model net_prior reduction low high max_draws seed synthetic coverage
max_coverage min_coverage horizon policy features utility link smoothing search weight_draws budget
money money_per_year nets nets_per_year scale currency type delivery people_per_net use_rate buffer
per_bale half_life routine price_scale net_types price effect campaigns every years previous
whole_zones floors caps locks exclusions envelopes name where between_campaigns at_most at_least
unit max_change objective equity share weight net_effect climate province_column
"""
_CHOICES = "true false extended paper linear quadratic published infected"
_VARIABLES = """
prevalence neighbour_prevalence neighbour_gap curvature trend reach temperature precipitation
"""
TERMS = f"{_KEYS} {_CHOICES} {_VARIABLES}".split()
