"""Which of a reply's statements is its verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from judging.verdicts.dictionaries import dictionary_blocks
from judging.verdicts.lines import line_blocks, list_blocks, reasons_in, sections_of
from judging.verdicts.statements import Block, Unreadable, folded, score_of, visible

_THOUGHTS = r"(?:think|thinking|reasoning)"


@dataclass(frozen=True)
class Verdict:
    """By criterion name. A score of None is N/A."""

    scores: dict[str, int | None]
    reasons: dict[str, str]


def read_verdict(reply: str, names: Sequence[str], scale: range, judged: str = "") -> Verdict:
    """The reply's last verdict, which must give every name a whole score on the scale or N/A.

    An earlier draft never stands in for it, and neither does a verdict quoted from `judged`, the text being scored.
    """
    text = _without_thoughts(visible(reply))
    blocks = dictionary_blocks(text, names)
    prose = text
    for block in blocks:
        prose = prose[: block.start] + "```".ljust(block.end - block.start, "\n") + prose[block.end :]
    sections = sections_of(prose, names)
    blocks += [*line_blocks(sections, names), *list_blocks(prose, names)]
    material = folded(judged)
    own = [block for block in blocks if not (material and folded(text[block.start : block.end]) in material)]
    if not own:
        raise Unreadable(
            "The reply's only scores are copied from the response." if blocks else "The reply has no scores."
        )

    last = _last_verdict(sorted(own, key=lambda block: block.start), names)
    if missing := [name for name in names if name not in last.values]:
        raise Unreadable(f"The last verdict has no score for {', '.join(missing)}.")
    scores = {}
    for name in names:
        try:
            scores[name] = score_of(last.values[name], scale)
        except Unreadable as problem:
            raise Unreadable(f"In the last verdict on {name}, {problem}.") from None
    passages = reasons_in(sections)
    general = "" if any(last.reasons.values()) else re.sub(r"```\w*\s*", "", prose).strip()
    return Verdict(scores, {name: last.reasons.get(name) or passages.get(name) or general for name in names})


def _without_thoughts(text: str) -> str:
    """What follows a reasoning block. Some servers leave out its opening tag."""
    if text.lstrip().startswith(("{", "```json")):
        return text
    opened = re.match(rf"\s*<{_THOUGHTS}>", text, re.IGNORECASE)
    closed = re.search(rf"</{_THOUGHTS}>" if opened else rf"(?m)^</{_THOUGHTS}>", text, re.IGNORECASE)
    if closed:
        return text[closed.end() :]
    return "" if opened else text


def _last_verdict(blocks: list[Block], names: Sequence[str]) -> Block:
    """The last block, unless it is a remark that repeats some scores of the one before."""
    *earlier, last = blocks
    while earlier and last.is_remark and len(last.values) < len(names):
        if any(folded(earlier[-1].values.get(name, "")) != folded(value) for name, value in last.values.items()):
            break
        last = earlier.pop()
    return last
