"""What a recall policy's report shows."""

from typing import Any

from spatial_dtr.recall.result import Recall
from spatial_dtr.report.pages import render


def recall_page(recall: Recall, summary: dict[str, Any]) -> str:
    return render("recall.html", summary=summary)
