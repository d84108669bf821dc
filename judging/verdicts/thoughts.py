"""A reply without its reasoning blocks and markup."""

import re

_OPENS = r"<(?:think|thinking|thought)>|\[THINK\]|<\|begin_of_thought\|>|<\|channel\|>analysis"
_CLOSES = r"</(?:think|thinking|thought)>|\[/THINK\]|<\|end_of_thought\|>|<\|channel\|>final(?:<\|message\|>)?"
_TAG = re.compile(rf"(?P<opens>{_OPENS}|\A\s*+<reasoning>)|{_CLOSES}|(?P<soft></reasoning>)", re.IGNORECASE)
_ELEMENT = re.compile(r"<([^\W\d][\w ]{0,60})>\s*+([^<>\n]{1,20})\s*+</\1>")
_BOXED = re.compile(r"(?<=: )(?:\$|\\\( ?)?\\boxed\{([^{}]{1,20})\}(?:\$| ?\\\))?")


def without_thoughts(text: str, judged: str) -> str:
    """Some servers leave out the opening tag. A tag in mid-line that the judged text has too is a quotation."""
    if text.lstrip().startswith(("{", "```json")) and not re.search(rf"(?m)^(?:{_OPENS}|{_CLOSES})", text):
        return text
    kept: list[str] = []
    position, thinking, has_closed, judged = 0, False, False, judged.lower()
    for tag in _TAG.finditer(text):
        starts_line = text[max(0, tag.start() - 1) : tag.start()] in ("", "\n") or not text[:200][: tag.start()].strip()
        if thinking:
            if not tag["opens"]:
                position, thinking, has_closed = tag.end(), False, True
        elif tag["opens"]:
            if starts_line:
                kept.append(text[position : tag.start()])
                thinking = True
        elif not has_closed and not tag["soft"] and (starts_line or tag[0].lower() not in judged):
            position, has_closed = tag.end(), True
    return "".join(kept) + ("" if thinking else text[position:])


def without_markup(text: str) -> str:
    """A score in an XML element or a LaTeX box becomes a labelled line."""
    return _BOXED.sub(r"\1", _ELEMENT.sub(r"\1: \2\n", text))
