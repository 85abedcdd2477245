"""How Sphinx builds the manual. The pages are plain Markdown, so that they read well unbuilt."""

import re
import sys
from importlib.metadata import version as installed
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

import generated

project, release = "spatial_dtr", installed("spatial-dtr")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
smartquotes = False  # they would turn the hyphens of a flag into a dash
default_role = "code"
highlight_language = "text"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"spatial_dtr {release}"
html_show_copyright = html_copy_source = html_use_index = False
html_show_search_summary = False  # a page that is opened from a file may not fetch another
html_static_path, html_css_files = ["static"], ["manual.css"]


def contents(index: str) -> str:
    """Make the sidebar from the lists of pages in index.md."""
    trees = ""
    for section in index.split("\n## ")[1:]:
        if pages := re.findall(r"^- \[.+?\]\((.+?)\.md\)", section, re.MULTILINE):
            options = f":hidden:\n:caption: {section.splitlines()[0]}"
            trees += "\n".join(["\n```{toctree}", options, "", *pages, "```\n"])
    return trees


def expand(app, page: str, source: list[str]) -> None:
    if page == "index":
        source[0] += contents(source[0])
    source[0] = source[0].replace("(../CHANGELOG.md)", "(releases.md)")
    source[0] = re.sub(
        r"<!-- generated: (\w+) -->", lambda found: getattr(generated, found[1])(), source[0]
    )


def keep_colons(app, what: str, name: str, value, options, lines: list[str]) -> None:
    """Napoleon would take a property's words before a colon for its type."""
    if what in ("attribute", "property") and lines:
        lines[:0] = ["..", ""]


def setup(app) -> None:
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("source-read", expand)
