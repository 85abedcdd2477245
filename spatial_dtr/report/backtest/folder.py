"""The folder that `backtest` writes."""

from spatial_dtr.core.choices import require_choice
from spatial_dtr.core.phrases import Language
from spatial_dtr.core.storage import PathLike, result_folder
from spatial_dtr.report.backtest.page import backtest_page
from spatial_dtr.report.csv_files import marked, write_csv
from spatial_dtr.spatial.model.backtesting.result import Backtest


def write_backtest(backtest: Backtest, folder: PathLike, *, language: Language = "en") -> None:
    """Write a back-test's forecasts and report into `folder`, whole or not at all."""

    require_choice("language", language, Language)
    summary = backtest.summary()
    with result_folder(folder, "backtest", summary, backtest.panel.inputs) as staged:
        write_csv(marked(backtest.table, backtest.options.synthetic), staged / "backtest.csv")
        page = backtest_page(backtest, summary, language)
        (staged / "report.html").write_text(page, encoding="utf-8")
