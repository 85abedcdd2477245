"""Learn the priors that ship with the package, or others that leave some countries out.

python benchmarks/learn_priors.py DATA_FOLDER [--without NGA GHA] [--out FILE] [--estimates FILE]

Each country is fitted alone under vague priors, and the estimates are pooled.
"""

import argparse
from pathlib import Path

import africa

from spatial_dtr.spatial.model.learned import SHIPPED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--without", nargs="+", default=[], metavar="ISO")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--estimates", type=Path, default=africa.ESTIMATES)
    arguments = parser.parse_args()
    if arguments.without and not arguments.out:
        parser.error("--without needs --out, since the shipped priors are of every country.")
    found = africa.estimates(arguments.data, arguments.estimates)
    if unknown := sorted({*arguments.without} - {*found}):
        parser.error(f"The panel has no country {unknown[0]}.")
    priors = africa.priors_without(found, arguments.without)
    priors.save(arguments.out or SHIPPED)
    for name, (mean, sd) in priors.terms.items():
        print(f"{name:24} {mean:7.3f} {sd:6.3f}")


if __name__ == "__main__":
    main()
