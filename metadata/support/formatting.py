"""Markdown, code and mathematics as HTML that loads nothing and runs nothing."""

import re
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Past this length a text is shown exactly, since no parser is quick on every input.
LONGEST_FORMATTED = 100_000

_PROSE = "p br hr h1 h2 h3 h4 h5 h6 strong em s blockquote ul ol li pre code span div table thead tbody tr th td"
_MATHEMATICS = (
    "math mrow mi mn mo mtext mspace msup msub msubsup mfrac msqrt mroot mover munder munderover mtable mtr mtd mstyle"
)
_ATTRIBUTES = {"span": {"class"}, "ol": {"start"}, "math": {"display"}, "mi": {"mathvariant"}, "mo": {"stretchy"}}
_OPENS_A_BLOCK = re.compile(r"[:{] *\n(\t| {2,})\S")
_LONE_BACKSLASH = re.compile(r"(?<!\\)\\[A-Za-z]")


def formatted(text: str) -> str:
    """HTML in the text stays text, and so do links and images, so that their addresses can be judged."""
    if not text or len(text) > LONGEST_FORMATTED:
        return ""
    import nh3

    tags = {*_PROSE.split(), *_MATHEMATICS.split()}
    return nh3.clean(_markdown().render(text), tags=tags, attributes=_ATTRIBUTES)


formatted_guidelines = lru_cache(maxsize=32)(formatted)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.texmath import texmath_plugin

    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _code})
    markdown.enable(["table", "strikethrough"]).disable(["link", "image", "autolink", "reference"])
    # "$5 and $6" is money: a dollar sign beside a space or a digit opens nothing.
    markdown.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True)
    markdown.use(texmath_plugin, delimiters="brackets")
    markdown.block.ruler.disable("math_block_eqno", ignoreInvalid=True)
    markdown.core.ruler.after("block", "unfenced_code", _keep_unfenced_code)
    for rule in ("math_inline", "math_single", "math_inline_double", "math_block"):
        markdown.add_render_rule(rule, _mathematics)
    return markdown


def _keep_unfenced_code(state: Any) -> None:
    """Models often leave the fence out, and as a paragraph their code would lose its indentation."""
    lines, kept = state.src.split("\n"), []
    tokens = iter(state.tokens)
    for token in tokens:
        if token.type == "paragraph_open" and token.level == 0:
            source = "\n".join(lines[slice(*token.map)])
            if _OPENS_A_BLOCK.search(source):
                token = token.copy(type="code_block", tag="code", nesting=0, content=source)
                next(tokens), next(tokens)  # Its text and its end.
        kept.append(token)
    state.tokens[:] = kept


def _code(code: str, language: str, _attributes: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return highlight(code, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return ""


def _mathematics(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    from latex2mathml.converter import convert

    source = tokens[index].content
    if not _LONE_BACKSLASH.search(source):
        # Escaped once too often, as in much of the FLASK release.
        source = source.replace("\\\\", "\\")
    display = "block" if tokens[index].type in ("math_block", "math_inline_double") else "inline"
    # The converter lets angle brackets in \text{} through as markup.
    if "\\text" not in source or "<" not in source:
        try:
            return convert(source, display=display)
        except Exception:  # It has a dozen kinds, and each means the same here.
            pass
    return f"<code>{escape(source)}</code>"
