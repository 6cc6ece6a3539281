"""Chat templates: how a list of messages becomes the one text that a model really reads.

SmolLM3's own template adds today's date and a block of metadata, thinks aloud, and obeys commands
in the system prompt. These add nothing, so all that the model reads is what the page shows.
"""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, Template

from demo.models.call import Call
from demo.models.messages import as_pairs

# `<|` is broken up so that a user who types <|im_end|> does not end their own message.
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' }}"
    "{% if message.role == 'assistant' %}{{ OPENING }}{% endif %}"
    "{{ message.content | replace('<|', '< |') + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' + OPENING }}{% endif %}"
)
TEMPLATES = {
    "chatml": CHATML.replace("OPENING", "''"),
    "chatml-no-thinking": CHATML.replace("OPENING", "'<think>\\n\\n</think>\\n'"),
}


def fill_template(template: str, messages: Sequence[tuple[str, str]], primer: bool = True) -> str:
    r"""
    >>> fill_template("chatml", [("user", "Hola")])
    '<|im_start|>user\nHola<|im_end|>\n<|im_start|>assistant\n'
    """
    pairs = [{"role": role, "content": content} for role, content in messages]
    return _compiled(template).render(messages=pairs, add_generation_prompt=primer)


def until_the_user_speaks(template: str, messages: Sequence[tuple[str, str]]) -> str:
    r"""
    >>> until_the_user_speaks("chatml", [("system", "Hola")])
    '<|im_start|>system\nHola<|im_end|>\n<|im_start|>user\n'
    """
    return fill_template(template, [*messages, ("user", "WORDS")], False).rpartition("WORDS")[0]


def as_one_text(call: Call) -> str:
    """What the embedded engine read. A hosted model's template is secret, so that is a listing."""
    pairs = as_pairs(call.messages)
    if call.template in TEMPLATES:
        return fill_template(call.template, pairs)
    return call.rendered or "\n\n".join(f"{role}: {content}" for role, content in pairs)


@cache
def _compiled(template: str) -> Template:
    return Environment().from_string(TEMPLATES[template])
