"""All that the lab takes from Gradio that Gradio has not promised to keep.

tests/ui/test_gradio.py has a test for each, and requirements.txt names the tested version.
gradio.css does the same for the class names in Gradio's markup.
"""

from typing import Any

import gradio as gr

# For `launch`. Gradio would fetch its own page, and on a busy machine give up with a traceback.
NO_SELF_CHECK: dict[str, Any] = {"_frontend": False}


def drop_the_space_badge(blocks: gr.Blocks) -> None:
    """At a Space's own address, Gradio fetches one from outside and lays it over our buttons."""
    blocks.space_id = None


def component_id(component: Any) -> int:
    """The number by which the browser knows a component."""
    return int(component._id)


def drop_session(blocks: gr.Blocks, session: str) -> None:
    """Gradio keeps each tab's last inputs and outputs, a typed key among them."""
    blocks.state_holder.session_data.pop(session, None)
