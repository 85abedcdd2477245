"""The countries of the Africa panel, their two halves, and priors learned from some of them."""

import json
from pathlib import Path
from tempfile import gettempdir

import jax

import spatial_dtr
from spatial_dtr.spatial.model.learning import CountryEstimate, estimate_terms, pool
from spatial_dtr.spatial.panel import build_panel

ESTIMATES = Path(gettempdir(), "spatial-dtr-country-estimates.json")
SOURCE = (
    "the Malaria Atlas Project's modelled prevalence and net use in the provinces of {count} "
    "African countries, 2000 to 2019, from Imperial College's site files"
)


def countries(data):
    """By ISO code, the `panel` and `neighbours` of each country alone."""
    panel, edges = (
        spatial_dtr.read_table(data / "africa_admin1" / name) for name in ("panel.csv", "edges.csv")
    )
    inland = edges[edges["zone_a"].str[:3] == edges["zone_b"].str[:3]]
    return {
        code: {"panel": rows, "neighbours": _edges_of(inland, code, rows)}
        for code, rows in panel.groupby(panel["zone_id"].str[:3])
    }


def _edges_of(inland, code, rows):
    """A country of islands pairs each with itself."""
    edges = inland[inland["zone_a"].str[:3] == code]
    return edges if len(edges) else rows[["zone_id"] * 2].set_axis(edges.columns, axis=1)


def halves(codes):
    """Every other country in alphabetical order. The model's form was chosen on the first half."""
    return {"chosen on": sorted(codes)[::2], "held out": sorted(codes)[1::2]}


def estimates(data, file: Path):
    """Each country's own estimates under vague priors. They are kept in `file`, to resume from."""
    found = json.loads(file.read_bytes()) if file.exists() else {}
    for code, tables in countries(data).items():
        if code not in found:
            panel = build_panel(tables["panel"], neighbours=tables["neighbours"])
            found[code] = estimate_terms(panel)
            file.write_text(json.dumps(found))
            jax.clear_caches()
    return {code: CountryEstimate(*values) for code, values in found.items()}


def priors_without(found, left_out=()):
    kept = [each for code, each in found.items() if code not in left_out and each.is_usable]
    return pool(kept, SOURCE.format(count=len(kept)))
