"""Read a study file, and the tables that it names."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from spatial_dtr.core.choices import require_choice
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.core.schema import require_keys, validated
from spatial_dtr.core.storage import PathLike, first_within, results_in
from spatial_dtr.inputs.neighbours import read_neighbours
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.inputs.toml_files import read_toml
from spatial_dtr.inputs.zones import read_zones
from spatial_dtr.spatial.model.fit import fit_file, load_fit
from spatial_dtr.spatial.model.options import ModelOptions
from spatial_dtr.spatial.planning.changes import overridden
from spatial_dtr.spatial.planning.scenarios.own_sheets import read_plan_file
from spatial_dtr.spatial.planning.scenarios.variants import Comparisons, variants
from spatial_dtr.spatial.planning.study.schema import PATHS, Files, Study

Command = Literal["plan", "scenarios", "backtest"]
Locate = Callable[[str, str], Path]


def read_study(
    path: PathLike | None, command: Command = "plan", /, **changes: Any
) -> dict[str, Any]:
    """The arguments of `plan` and `Planner`, of `compare_scenarios` or of `backtest`.

    `changes` override the file's keys. Their paths start from the working folder.
    The key `language` is for the writers, and `read_language` gives it.
    """
    require_choice("command", command, Command)
    keys = study_keys(path, **changes)
    if "surveys" in keys:
        keys.setdefault("panel", None)
    if "panel" not in keys:
        raise InputError("There is no panel. Give --panel, or a study file with the key `panel`.")
    require_choice("language", keys.pop("language", "en"), Language)
    layer = keys.pop("layer", None)
    if command == "backtest":
        keys = _only(keys, ["panel", "surveys", "zones", "neighbours", *ModelOptions.model_fields])
        keys |= _only(changes, ["horizon"])  # the file's is that of the plan
    readers = {"fit": load_fit, "neighbours": read_neighbours}
    named_files = [key for key in PATHS if key in keys and key != "zones"]
    keys |= {key: _opened(keys[key], readers.get(key, read_table)) for key in named_files}
    if "zones" in keys:
        tables = [keys[key] for key in ("panel", "surveys") if keys.get(key) is not None]
        keys["zones"] = _opened(keys["zones"], lambda file: read_zones(file, layer, tables))
    if command != "scenarios":
        return {key: value for key, value in keys.items() if key not in Comparisons.model_fields}
    named = [
        each | {key: _opened(each[key], read_plan_file) for key in _only(each, ["own_plan"])}
        for each in keys.get("scenarios", [])
    ]
    return keys | {"scenarios": named}


def read_language(path: PathLike | None) -> Language:
    """The language that a study file asks its reports to be in."""
    return "en" if path is None else read_keys(Path(path)).get("language", "en")


def study_inputs(path: PathLike | None, out: Path, /, **changes: Any) -> list[PathLike]:
    """The study file and every file that it names, which results written to `out` must spare.

    A fit in `out` itself is not among them: a given fit is the one that is written again.
    """
    keys = study_keys(path, **changes)
    if "fit" in keys:
        file = fit_file(keys["fit"])
        keys["fit"] = None if first_within([file], [fit_file(out)]) else file
    own_plans = [each.get("own_plan") for each in keys.get("scenarios", [])]
    named = path, *map(keys.get, (*PATHS, "priors")), *own_plans
    return [each for each in named if isinstance(each, str | Path)]


def study_keys(path: PathLike | None, /, **changes: Any) -> dict[str, Any]:
    """The file's keys, checked, with the `changes`. No table is read."""
    keys = overridden({} if path is None else read_keys(Path(path)), changes)
    return _prepared_surveys(keys.get("panel")) | keys


def _prepared_surveys(panel: object) -> dict[str, Path]:
    """The surveys that `prepare` wrote with this panel, which would be lost if left unnamed."""
    if not isinstance(panel, str | Path):
        return {}
    written = results_in(Path(panel).parent)
    surveys = Path(panel).with_name("surveys.csv")
    return {"surveys": surveys} if {Path(panel), surveys} <= {*written} and surveys.exists() else {}


def _opened(value: Any, reader: Any) -> Any:
    return reader(value) if isinstance(value, str | Path) else value


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            phrase("{file}: {problem}", file=str(path), problem=error.args[0])
        ) from None


def read_keys(path: Path, locate: Locate | None = None) -> dict[str, Any]:
    """Every key is checked, those of the scenarios too, before any table is read.

    `locate` gives the file that a key and its text stand for. By default it is beside the study.
    """
    keys = read_toml(path)
    locate = locate or (lambda key, text: path.parent / text.replace("\\", "/"))
    with _in_file(path):
        require_keys(keys, [*Files.model_fields, *Study.model_fields, *Comparisons.model_fields])
        keys |= {
            key: _located(locate, key, value) for key, value in _only(keys, ["priors"]).items()
        }
        wanted = validated(Comparisons, _only(keys, Comparisons.model_fields))
        variants(_only(keys, Study.model_fields), wanted)
        for table in (keys, *keys.get("scenarios", [])):
            paths = _only(table, [*PATHS, "own_plan"])
            table |= {key: _located(locate, key, value) for key, value in paths.items()}
        validated(Files, _only(keys, Files.model_fields))
    return keys


def _only(keys: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key in names}


def _located(locate: Locate, key: str, value: Any) -> Path:
    if not isinstance(value, str):
        raise InputError(f"{key} is {value!r}. Give a path, in quotes.")
    return locate(key, value)
