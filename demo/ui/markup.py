"""A message's text as HTML, with the words of tracked facts highlighted.

Only a model's reply is read as Markdown, and only its formatting: HTML, links and images stay text,
so a reply can neither run a script nor make the browser fetch anything.
"""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from demo.analysis.facts.statements import highlighted
from demo.lab.events import Fact

MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(
    ["link", "image", "autolink", "reference", "entity"]
)


def as_plain(text: str, facts: Sequence[Fact]) -> Markup:
    html = Markup()
    for piece, is_a_fact in highlighted(text, facts):
        html += Markup("<mark>{}</mark>").format(piece) if is_a_fact else escape(piece)
    return html


def as_markdown(text: str, facts: Sequence[Fact]) -> Markup:
    """
    >>> as_markdown("**2*3*4** is <b>24</b>", [])
    Markup('<p><strong>2*3*4</strong> is &lt;b&gt;24&lt;/b&gt;</p>\\n')
    """
    blocks = MARKDOWN.parse(text)
    for block in blocks:
        if block.type.startswith("heading"):
            block.tag = "h4"  # whatever its level, it must not pass for one of the page's own
        _keep_asterisks_in_words(block.children or [])
        for token in block.children or []:
            if token.type == "text":
                token.type, token.content = "html_inline", str(as_plain(token.content, facts))
    return Markup(MARKDOWN.renderer.render(blocks, MARKDOWN.options, {}))


def _keep_asterisks_in_words(tokens: list[Token]) -> None:
    """Markdown reads 2*3*4 as emphasis, and would show it as 234."""
    is_in_a_word: list[bool] = []  # for each emphasis that is open
    for place, token in enumerate(tokens):
        if token.tag not in ("em", "strong"):
            continue
        if token.nesting > 0:
            before = tokens[place - 1].content if place else ""
            is_in_a_word.append(before[-1:].isalnum() and before[-1:].isascii())
            stays = is_in_a_word[-1]
        else:
            stays = is_in_a_word.pop()
        if stays:
            token.type, token.content = "text", token.markup
