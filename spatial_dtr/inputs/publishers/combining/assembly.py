"""The measures side by side: the panel, the surveys, and what the zones gain."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.lookup import find_column
from spatial_dtr.inputs.publishers.combining import populations
from spatial_dtr.inputs.publishers.combining.gaps import note_gaps
from spatial_dtr.inputs.publishers.combining.infections import routine_apart, yearly_prevalence
from spatial_dtr.inputs.publishers.combining.yearly import CELL, PERIOD, PIECE, Combiner
from spatial_dtr.inputs.publishers.findings import Log, spans
from spatial_dtr.inputs.publishers.options import ReadingOptions
from spatial_dtr.inputs.publishers.periods import NO_YEAR
from spatial_dtr.inputs.publishers.places.areas import Areas
from spatial_dtr.inputs.publishers.routine import RoutineCounts, summarise_routine
from spatial_dtr.inputs.publishers.surveys.table import survey_table, zone_rows
from spatial_dtr.inputs.publishers.tabular.measures import INTERVAL
from spatial_dtr.inputs.publishers.tabular.records import joined
from spatial_dtr.inputs.zones import MAX_CELLS

_UNDER_FIVE, _MODEL_AGES = "6-59 months", "2-10"
_OF_PREVALENCE = ("prevalence", *INTERVAL, "tested", "positive")


class Assembled(NamedTuple):
    zones: pd.DataFrame
    panel: pd.DataFrame
    surveys: pd.DataFrame | None
    outliers: pd.DataFrame | None


@dataclass(frozen=True)
class Assembler:
    """Puts each role's records together. The last three fields are the arguments of `prepare`."""

    zones: pd.DataFrame
    combiner: Combiner
    years: range | None
    options: ReadingOptions
    outliers: str

    @property
    def areas(self) -> Areas:
        return self.combiner.areas

    @property
    def log(self) -> Log:
        return self.combiner.log

    def assemble(self, records: Mapping[str, pd.DataFrame]) -> Assembled:
        """The panel and the surveys, and the zones with their population and season."""
        people = populations.population_by_year(records, self.zones, self.combiner)
        pieces = joined([each[each["measure"] == "population"] for each in records.values()])
        tables, surveys, counts = {}, None, [records["cases"]] if "cases" in records else []
        if "prevalence" in records:
            measured, counted = routine_apart(records["prevalence"], self.log)
            tables["prevalence"], surveys = self._prevalence(measured, pieces)
            counts.append(counted)
        routine = self._routine(counts, people)
        if routine is not None:
            tables["cases"] = routine.yearly
        observed = self._observed_years(tables, surveys)
        required = [role for role in records if role not in ("prevalence", "cases", "population")]
        for role in required:
            for measure, rows in records[role].groupby("measure", observed=True, sort=False):
                if measure != "population":
                    values = self.combiner.yearly(rows, [pieces]).rename(columns={"value": measure})
                    tables[measure] = self._by_zone(values[[*CELL, measure]], measure)
        if people is not None:
            tables["population"] = people.drop(NO_YEAR, level="year", errors="ignore").to_frame(
                "population"
            )
        span = self._span(observed, tables)
        panel = self._panel({role: each for role, each in tables.items() if len(each)}, span)
        note_gaps(panel, required, observed, self.zones["name"].to_numpy(), self.log)
        zones = self._with_season(routine)
        if people is not None:
            last = max(observed, default=span.stop - 1)
            zones = populations.with_population(zones, people, last, span, self.log)
        outliers = None if routine is None or routine.outliers.empty else routine.outliers
        return Assembled(zones, _tidied(panel, zones), surveys, outliers)

    def _prevalence(
        self, records: pd.DataFrame, pieces: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The zones' prevalence, and the surveys, which are never passed down."""
        table = self._marked(yearly_prevalence(records, pieces, self.combiner).reset_index())
        kind = self.areas.kind_of(table["zone"].astype(int))
        sampled = table.reindex(columns=[*INTERVAL, "tested"]).notna().any(axis=1)
        measured_above = ~table["modelled"] & ((kind == "parent") | ((kind == "split") & sampled))
        is_survey = table["is_survey"].astype(bool) | measured_above
        own = table[~is_survey].assign(
            ages=np.where(table["under_five"][~is_survey], _UNDER_FIVE, _MODEL_AGES)
        )
        marks = ["modelled"] * bool(own["modelled"].any()) + ["ages"] * bool(
            own["under_five"].any()
        )
        own = own[[*CELL, *own.columns.intersection(_OF_PREVALENCE), *marks]]
        own = self._by_zone(own.dropna(axis=1, how="all") if len(own) else own, "prevalence")
        surveys = self._surveys(table[is_survey])
        if surveys is not None and len(shown := zone_rows(surveys, self.zones)):
            own = pd.concat([own, shown[~shown.index.isin(own.index)]]) if len(own) else shown
        if "ages" in own.columns:
            own["ages"] = own["ages"].replace("", np.nan).fillna(_MODEL_AGES)
        return own, surveys

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The user's word on what is modelled, and on the ages, overrides what was recognised."""
        table = table.astype({"modelled": bool, "under_five": bool, "zone": int, "year": int})
        for file, rows in table.groupby("file", observed=True, sort=False):
            said, name = self.options.of(file), [PurePath(file).name]
            if said.modelled is not None:
                table.loc[rows.index, "modelled"] = said.modelled
                self.log.each("modelled", "", name * said.modelled)
            elif rows["modelled"].any():
                self.log.each("atlas", "", name)
            elif "tested" not in rows.columns or rows["tested"].isna().all():
                self.log.each("not_modelled", "", name)
            if said.ages is not None:
                table.loc[rows.index, "under_five"] = said.ages == "under-five"
            else:
                self.log.each("under_five" if rows["under_five"].any() else "model_ages", "", name)
        return table

    def _surveys(self, table: pd.DataFrame) -> pd.DataFrame | None:
        if self.years is not None:
            outside = ~table["year"].isin(self.years)
            self.log.each(
                "other_years", "", filter(None, [spans(table["year"][outside])]), "surveys"
            )
            table = table[~outside]
        if table.empty:
            return None
        measures = table.columns.intersection(_OF_PREVALENCE)
        table = table.assign(area=[self.areas.members[area] for area in table["zone"]])
        records = table.melt(table.columns.difference(measures), measures, "measure")
        return survey_table(records.dropna(subset="value"), self.zones, self.log)

    def _routine(self, parts: list[pd.DataFrame], people: pd.Series | None) -> RoutineCounts | None:
        parts = [part[part["measure"] != "population"] for part in parts]
        if not any(map(len, parts)):
            return None
        counts = joined(parts)
        ours = {"tested": "tests", "positive": "cases"}
        self.log.rename_measures({PurePath(file).name for file in counts["file"].unique()}, ours)
        counts["measure"] = (
            counts["measure"].map(lambda name: ours.get(name, name)).astype("category")
        )
        if not (counts["measure"] == "cases").any():
            raise InputError(
                f"{counts['file'].iloc[0]} has {counts['measure'].iloc[0]}, but no file has the "
                "confirmed cases. Add them, or name them with --column cases=NAME."
            )
        populations.refuse_parents(counts, self.areas)
        counts = self.combiner.without_repeats(counts, [*PERIOD, *PIECE, "measure"])
        counts = populations.shared_out(counts, people, self.zones, self.areas, self.log)
        names = self.zones["name"].to_numpy()
        counts = counts.rename(columns={"reporter": "unit"})
        return summarise_routine(counts, names, self.log, self.outliers)

    def _by_zone(self, table: pd.DataFrame, measure: str) -> pd.DataFrame:
        """The areas' rates by zone and year. Each zone takes that of its smallest area."""
        rows = self.areas.passed_down(table)
        rows[f"{measure}_source"] = self.areas.kind_of(rows["area"])
        size = [len(self.areas.members[area]) for area in rows["area"]]
        rows = rows.assign(grouped=rows["area"] != rows["zone"], size=size)
        rows = rows.sort_values(["grouped", "size"], kind="stable").drop_duplicates(CELL)
        helpers = ["area", "grouped", "size"] + [f"{measure}_source"] * (not rows["grouped"].any())
        return rows.drop(columns=helpers).set_index(CELL).sort_index()

    def _observed_years(
        self, tables: Mapping[str, pd.DataFrame], surveys: pd.DataFrame | None
    ) -> list[int]:
        """The years with any measure of malaria."""
        found = {int(year) for year in (() if surveys is None else surveys["year"])}
        for role, table in tables.items():
            found |= set(table[role].dropna().index.unique("year")) if len(table) else set()
        kept = sorted(year for year in found if self.years is None or year in self.years)
        if tables and not kept:
            known = f" It is known for {spans(found)}." if found else ""
            raise InputError(
                f"No year has {' or '.join(tables)}.{known} Check the files and --years."
            )
        return kept

    def _span(self, observed: list[int], tables: Mapping[str, pd.DataFrame]) -> range:
        """From the first year with malaria, or the last coverage before it, to the last year."""
        years = {
            role: {y for y in each.index.unique("year") if y in (self.years or range(1, 9999))}
            for role, each in tables.items()
        }
        every = set(observed).union(*years.values())
        if not every:
            return range(0)
        first = min(observed or every)
        first = max((y for y in years.get("coverage", ()) if y <= first), default=first)
        span = range(first, max(every) + 1)
        if len(self.zones) * len(span) > MAX_CELLS:
            raise InputError(
                f"{len(self.zones):,} zones in {spans(span)} are over the limit of {MAX_CELLS:,} "
                "zone-years. Keep fewer with --years."
            )
        return span

    def _panel(self, tables: Mapping[str, pd.DataFrame], span: range) -> pd.DataFrame:
        """Each table on every zone and year. A value without a year fills the zone's others."""
        index = pd.MultiIndex.from_product([range(len(self.zones)), span], names=CELL)
        columns = [pd.DataFrame(index=index)]
        for role, table in tables.items():
            years = table.index.get_level_values("year")
            if cut := set(years) - {NO_YEAR, *span}:
                self.log.each("other_years", "", [spans(cut)], role)
            columns.append(table.reindex(index))
            if NO_YEAR in years:
                if not span:
                    raise InputError(f"{role} has no years, and nor has any other measure.")
                self.log.add("static", "", role)
                static = table[years == NO_YEAR].droplevel("year")
                static = static.reindex(index.get_level_values("zone")).set_axis(index)
                columns[-1] = columns[-1].fillna(static)
        return pd.concat(columns, axis=1)

    def _with_season(self, routine: RoutineCounts | None) -> pd.DataFrame:
        """The zones with `seasonal`, unless they have their own."""
        if routine is None or routine.seasonal.isna().all():
            return self.zones
        if find_column(self.zones, "seasonal"):
            self.log.add("own_seasonal", "")
            return self.zones
        return self.zones.assign(seasonal=routine.seasonal.reindex(self.zones.index))


def _tidied(panel: pd.DataFrame, zones: pd.DataFrame) -> pd.DataFrame:
    """The panel with `zone_id` and `year` as its first columns."""
    panel = panel.reset_index("year").join(zones["id"].rename("zone_id")).reset_index(drop=True)
    if "modelled" in panel.columns:
        panel["modelled"] = panel["modelled"].astype("boolean")
    first = ["zone_id", "year", *panel.columns.intersection(["prevalence", "coverage"])]
    return panel[list(dict.fromkeys([*first, *panel.columns]))].rename_axis(columns=None)
