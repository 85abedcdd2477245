"""Repairs, gaps and assumptions, kept as facts. The report's templates put them into words."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Finding:
    """What was found (`kind`), in which file or column (`source`), and what it concerns."""

    kind: str
    source: str
    subject: str = ""
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """What was read as what: the `label` in `file` gave `measure`, in `unit`.

    `kept` and `left_out` count the file's rows, or a raster's layers.
    """

    file: str
    measure: str
    label: str
    unit: str
    kept: int
    left_out: int


@dataclass
class Log:
    """Collects the findings and readings of one run."""

    findings: list[Finding] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)

    def read(
        self, *, file: str, measure: str, label: str, unit: str, kept: int, left_out: int
    ) -> None:
        """Record what a file gave."""
        self.readings.append(Reading(file, measure, label, unit, int(kept), int(left_out)))

    def rename_measures(self, files: Container[str], names: Mapping[str, str]) -> None:
        """Correct the readings of the `files`, whose measures have gone under other `names`."""
        self.readings = [
            replace(each, measure=names.get(each.measure, each.measure))
            if each.file in files
            else each
            for each in self.readings
        ]

    def add(self, kind: str, source: str, subject: object = "") -> None:
        """Record a finding that has no items."""
        self.findings.append(Finding(kind, source, str(subject)))

    def each(self, kind: str, source: str, items: Iterable[object], subject: object = "") -> None:
        """Record a finding about `items`, if there are any."""
        if distinct := tuple(dict.fromkeys(map(str, items))):
            self.findings.append(Finding(kind, source, str(subject), distinct))

    def quote(self, notes: Iterable[str]) -> None:
        """Record the readers' notes, which are sentences already."""
        self.findings.extend(Finding("note", "", note) for note in notes)


def spans(years: Iterable[int]) -> str:
    """Years as in "2000-2003, 2007"."""
    given = set(years)
    firsts = sorted(year for year in given if year - 1 not in given)
    lasts = sorted(year for year in given if year + 1 not in given)
    return ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
