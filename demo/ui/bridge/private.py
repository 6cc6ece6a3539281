"""All that the lab takes from Gradio that Gradio has not promised to keep.

tests/ui/test_gradio.py has a test for each, and requirements.txt names the tested version.
gradio.css does the same for the class names in Gradio's markup.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import gradio as gr
from gradio.queueing import Queue
from gradio.routes import templates
from jinja2 import BaseLoader, ChoiceLoader, DictLoader

POLL_SECONDS, SPARING_POLL_SECONDS = 0.005, 0.08
# For `launch`. Gradio would fetch its own page, and on a busy machine give up with a traceback.
NO_SELF_CHECK: dict[str, Any] = {"_frontend": False}
INDEX = "frontend/index.html"
NO_STOPWATCH = r"""<script>
    const nextFrame = window.requestAnimationFrame.bind(window);
    const STOPWATCH = /^\(\)=>.\w+\(\w+,\(performance\.now\(\)-/;
    window.requestAnimationFrame = (draw) => (STOPWATCH.test(draw) ? 0 : nextFrame(draw));
</script>"""


@cache
def stop_the_stopwatch() -> None:
    """Gradio's loading screen leaves one running, 60 times a second, which slows a local model.

    The script must run before Gradio's own, and so before any `head` that it would add for us.
    """
    loader = cast(BaseLoader, templates.env.loader)
    index = loader.get_source(templates.env, INDEX)[0].replace("</head>", f"{NO_STOPWATCH}</head>")
    templates.env.loader = ChoiceLoader([DictLoader({INDEX: index}), loader])


def poll_less_often(blocks: gr.Blocks, spare_the_cores: Callable[[], bool]) -> None:
    """Gradio looks for events every millisecond, and each look stalls the embedded model."""

    def pause(_: Queue) -> float:
        return SPARING_POLL_SECONDS if spare_the_cores() else POLL_SECONDS

    blocks._queue.__class__ = type("Queue", (Queue,), {"sleep_when_free": property(pause)})
    blocks._queue.progress_update_sleep_when_free = 1  # for gr.Progress, which the lab does not use


def drop_the_space_badge(blocks: gr.Blocks) -> None:
    """At a Space's own address, Gradio fetches one from outside and lays it over our buttons."""
    blocks.space_id = None


def component_id(component: Any) -> int:
    """The number by which the browser knows a component."""
    return int(component._id)


def drop_session(blocks: gr.Blocks, session: str) -> None:
    """Gradio keeps each tab's last inputs and outputs, a typed key among them."""
    blocks.state_holder.session_data.pop(session, None)
