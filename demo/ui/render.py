"""Panels are drawn on the server from Jinja templates, which escape all text.

Gradio's Markdown and Chatbot would swallow <tags>, turn 2*3*4 into 234 and fetch remote images.
"""

import re
from pathlib import Path
from typing import Any

from demo.analysis import exchanges
from demo.analysis.colours import colours_of, pane_colours
from demo.formats.templating import SHARED, templates_in, wording
from demo.texts import a_few
from demo.ui.tab import Tab

FOLDER = Path(__file__).with_name("templates")
STYLES = [*SHARED.glob("*.css"), *sorted(FOLDER.with_name("static").glob("*.css"))]

templates = templates_in(FOLDER)
templates.globals["a_few"] = a_few
templates.globals["pairs"] = lambda values: [(value, value) for value in values]
templates.globals |= {"exchanges": exchanges, "colours_of": colours_of, "enumerate": enumerate}


def actions_in_templates() -> set[str]:
    """Every name in a `data-action` or `data-held` attribute, or given to a macro as `action`."""
    paths = [*FOLDER.glob("*.html"), *SHARED.glob("*.html")]
    written = "".join(path.read_text(encoding="utf-8") for path in paths)
    return set(re.findall(r"""\b(?:action|held)\s*=\s*["'](\w+)["']""", written))


def render(template: str, tab: Tab, **values: Any) -> str:
    drawn = templates.get_template(template).render(**_shared(tab), **values).strip()
    return f'<div class="drawn">{drawn}</div>' if drawn else ""  # an empty panel takes no room


def macros_of(template: str, tab: Tab) -> Any:
    return templates.get_template(template).make_module(_shared(tab))


def _shared(tab: Tab) -> dict[str, Any]:
    colours = tab.remembered("colours", None, lambda: pane_colours(tab.experiment.every_pane))
    return wording(tab.language) | {"tab": tab, "colours": colours, "on_the_page": True}
