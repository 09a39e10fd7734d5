"""Sphinx settings for `make docs`. The source folder is the repository, so that links work as they do in a clone."""

import re
import shutil
from pathlib import Path

from netspec import __version__

project, release = "netspec", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**", "benchmarks/README.md", "specs/*/README.md"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
default_role = "code"
napoleon_use_rtype = False
smartquotes = False  # they would turn --option into a dash
suppress_warnings = ["misc.highlighting_failure"]
html_theme = "furo"
html_title = f"netspec {release}"
html_show_copyright = html_copy_source = False
html_show_search_summary = False  # summaries are fetched, which a page opened from disk may not do

MENU = {
    "Guide": "tutorial first-model spec formulas loops tables ontologies splits training evaluation"
    " experiments ranking checks explaining diagrams gallery designer",
    "Reference": "commands python api formats scikit-learn performance studies/README",
    "Developing": "architecture ../CONTRIBUTING ../benchmarks/README",
}
TITLED_BLOCK = re.compile(r'^```(\w+) title="([^"]+)"$', re.M)


def toctree(pages, *options):
    return "\n".join(["", "```{toctree}", ":hidden:", *options, *pages, "```", ""])


def adapt(app, name, source):
    """Add the menus and the captions of files, which plain Markdown cannot express."""
    text = TITLED_BLOCK.sub(r"```{code-block} \1\n:caption: \2\n", source[0]).replace("} csv\n", "} text\n")
    if name == root_doc:
        for caption, pages in MENU.items():
            text += toctree([f"docs/{page}" for page in pages.split()], f":caption: {caption}")
    elif name == "docs/studies/README":
        text += toctree(["*", "/specs/*/README"], ":glob:")
    source[0] = text


def write_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", adapt)
    app.connect("build-finished", write_index)
