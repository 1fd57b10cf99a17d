"""What the reports share: the templates in ``pages``, and plots inside a page."""

import base64
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib

MAX_ROWS = 250_000  # about 15 MB of page


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("pyg_edna.viz", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(f"{name}.html")


def embedded(plots: dict[str, Callable[[], Any]]) -> dict[str, str]:
    """Each plot as SVG in base 64."""
    # The browser sets the text, in its own fonts, so a glyph that matplotlib's font lacks is no loss.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        return {name: base64.b64encode(plot().encoded("svg")).decode() for name, plot in plots.items()}
