"""Verdicts written as text: `Factuality: 4`, a paragraph for each skill that ends in its score, or a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judging.verdicts.statements import NOT_APPLICABLE, Block, folded, on_stated_scale

_MARKS = r"""[*_`'"“”‘’]"""  # noqa: RUF001
_GAP = rf"(?:[ \t]|{_MARKS}){{0,12}}+"
_NUMBER = r"[-+−]?\d++(?:[.,]\d++)?+"
# Ranges, sums and percentages are taken whole, so that they fail instead of passing as their first number.
_VALUE = (
    rf"(?P<value>{_NUMBER}(?:(?:\*\*)?[ ]?(?:[-=]>|[-–—→~+*/]|or|to|out of)[ ]?{_NUMBER})*+"
    r"(?:[ ]points?\b|[ ]\(out of \w++\)|[ ]and a half|[^\s\W]++|[%+?]|[ ]½|-(?=\n|$))?+"
    rf"|{NOT_APPLICABLE}(?!\w))"
)
_LEADING_VALUE = re.compile(rf"\s*+{_GAP}(?:(?:level|score) (?=\d++(?!:)))?\[{{0,2}}{_VALUE}", re.IGNORECASE)
_NUMBERED_POINTS = re.compile(r"\s*+1[.)] .*?\s2[.)](?: |$)", re.DOTALL)
_CLOSING_VALUE = re.compile(rf"(?:[.!] \**+\(?|\((?=\d++/))(?=\d++(?:/|\))){_VALUE}\)?[.*]*+[ ]*+(?:\n|$)")
_IMAGINED = re.compile(r"\b(?:if|had|with|without|otherwise|once)\b[^,]*+,? ?$", re.IGNORECASE)
_OF_THE_WHOLE = re.compile(r"\n\n\W*+(?:overall|in summary|in total|on average)\b[^.\n]*+$", re.IGNORECASE)
_SECOND_THOUGHT = re.compile(
    r"\b(?:make (?:that|it)|(?:score|rating) should be"
    rf"|(?:lower|rais|chang|revis|adjust)\w* (?:it|this|that|(?:the|my) (?:score|rating)) to) (?:an? )?{_GAP}{_VALUE}",
    re.IGNORECASE,
)
_SENTENCE_GOES_ON = re.compile(r"[ ](?!because|since|as |for |and |due |given )[a-z]")
_SHORT_WORDS = re.compile(rf"{_GAP}(?P<value>[^\s,{{}}]{{1,20}}(?: [^\s,{{}}]{{1,20}})?)[ ,}}]*+(?:\n|$)")
_NOT_A_SUMMARY = r"(?<!overall )(?<!total )(?<!average )(?<!mean )"
_STATED_SCORE = re.compile(
    rf"(?:{_NOT_A_SUMMARY}\b(?:score|rating|level(?=\**:)){_GAP}"
    rf"(?:[:=–]|-(?= )|(?= ?\d(?:/\d+)?[.)*]*(?:\n|$)))\s*+{_GAP}\[{{0,2}}"
    rf"|\[RESULT\]{_GAP}"
    r"|(?P<in_words>\b(?:(?:the|my) (?:final )?(?:score|rating) is|(?:receives|gets|earns|deserves) a score of) "
    r"|\bI(?: would| will|['’]d|['’]ll)? "
    r"(?:give|rate|score|assign) (?:it |this |th(?:e|is) response )?(?:as )?"
    rf"(?:an? )?(?:(?:score|rating) of )?){_GAP}"
    rf"|\|{_GAP}(?=[^|\n]{{1,12}}\|[ ]*(?:\n|$)))"
    rf"(?:{_VALUE}|(?<=: )(?P<word>[a-z]+)(?=[.*]*(?:\n|$)))",
    re.IGNORECASE,
)
_OTHER_HEADING = re.compile(
    r"^[ \t#*\d.)-]*+(?!(?i:(?:(?:final|revised|corrected) )?(?:score|rating))\b)"
    r"(?:[A-Z]\w+(?: \w+){0,2}\**:|(?<=# )\w)",
    re.MULTILINE,
)
_BARE_LIST = re.compile(
    r"^[ \t*#]*+(?P<label>(?:final )?(?:scores|verdict)[*:\s]++)?\[?"
    rf"(?P<values>(?:[\d.]++|{NOT_APPLICABLE})(?:, ?(?:[\d.]++|{NOT_APPLICABLE}))++)\]?[ .*]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_WORDS_IN_REASONS = 3


@dataclass
class Section:
    """The text from a criterion's name to the next name."""

    name: str
    start: int
    body_start: int
    body: str
    opens_dictionary: bool = False
    stated_scale: str = ""
    may_lead: bool = True


def sections_of(text: str, names: Sequence[str]) -> list[Section]:
    spellings = (r"[ _-]*".join(map(re.escape, name.split())) for name in sorted(names, key=len, reverse=True))
    heading = re.compile(
        rf"(?P<brace>\{{\s*+{_GAP})?(?<![^\W_])(?P<name>{'|'.join(spellings)})(?![^\W_])(?:[ _](?:score|rating))?{_GAP}"
        rf"(?P<scale>\((?:\d ?(?:-|–|to) ?|out of )\d+\){_GAP})?"
        rf"(?P<separator>[:=|–—]|->|→|-(?= )|\((?=\d|score|n/a)|(?=\n))",
        re.IGNORECASE,
    )
    known = {folded(name): name for name in names}
    found = [m for m in heading.finditer(text) if folded(m["name"]) in known and _is_heading(text, m)]
    if not found:
        # A number that opens a longer reply is no score.
        is_bare = re.fullmatch(rf"\W*+{_VALUE}\W*+", text, re.IGNORECASE)
        return [Section(names[0], 0, 0, text, may_lead=bool(is_bare))] if len(names) == 1 else []
    ends = [*(m.start() for m in found[1:]), len(text)]
    return [
        Section(known[folded(m["name"])], m.start(), m.end(), text[m.end() : end], bool(m["brace"]), m["scale"] or "")
        for m, end in zip(found, ends, strict=True)
    ]


def _is_heading(text: str, match: re.Match[str]) -> bool:
    """A name in mid-sentence is a heading only with a colon or a number after it."""
    if match["separator"] in (":", "=", "|") or (match["separator"] and _LEADING_VALUE.match(text, match.end())):
        return True
    before = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
    return not re.sub(r"(?i)skill|criterion|[\W\d_]", "", before)


def reasons_in(sections: Sequence[Section]) -> dict[str, str]:
    """The last passage of more than a few words under each name."""
    passages = {}
    for section in sections:
        passage = re.split(r"```|\n\s*\{|\n[\W\d]*$", section.body)[0].lstrip("*_ \n").rstrip()
        if len(re.findall(r"[^\W\d]{2,}", passage)) >= _WORDS_IN_REASONS:
            passages[section.name] = passage
    return passages


def line_blocks(sections: Sequence[Section], names: Sequence[str]) -> list[Block]:
    """The stated scores, split into attempts at a verdict: a new one starts where a name comes round again."""
    stated = [(section, *found) for section in sections if (found := _stated_in(section.body, section.may_lead))]
    # A closing series in the order asked for is one verdict, whatever loose scores came before it.
    closing = len(stated) - len(names)
    if [section.name for section, _, _ in stated[max(closing, 0) :]] != list(names):
        closing = -1
    blocks: list[Block] = []
    for index, (section, value, length) in enumerate(stated):
        so_far = list(blocks[-1].values) if blocks else []
        comes_round = section.name in so_far and (section.name != so_far[-1] or len(so_far) == len(names))
        if not blocks or comes_round or section.opens_dictionary or index == closing:
            goes_on = bool(re.search(r"[^\W\d]", section.body[length:].partition("\n")[0]))
            start = section.start if section.may_lead else section.body.rfind("\n", 0, length) + 1
            blocks.append(Block(start, 0, is_remark=goes_on and not section.opens_dictionary))
        blocks[-1].values[section.name] = on_stated_scale(value, section.stated_scale)
        blocks[-1].end = section.body_start + length
    return blocks


def list_blocks(text: str, names: Sequence[str]) -> Iterator[Block]:
    """`Scores: 2, 3, 4` is read in the order asked for. A closing list without that label could be anything."""
    for found in _BARE_LIST.finditer(text):
        values = [value.rstrip(".") for value in found["values"].split(",")]
        if found["label"] and len(values) == len(names):
            yield Block(*found.span(), dict(zip(names, values, strict=True)))
        elif found["label"] or (len(values) == len(names) and not text[found.end() :].strip("`\n ")):
            yield Block(*found.span())


def _stated_in(body: str, may_lead: bool) -> tuple[str, int] | None:
    """The value that a section gives, and where it ends."""
    value, end = "", 0
    leading = _LEADING_VALUE.match(body) if may_lead and not _NUMBERED_POINTS.match(body) else None
    # A heading followed by a numbered list, or by the rubric's levels, states no score.
    if leading and not ("\n" in leading[0] and re.match(r"[.:)] |[ ][-=–] ", body[leading.end() :])):
        value, end = _whole_value(leading), leading.end()
    elif may_lead and (words := _SHORT_WORDS.match(body)):
        value, end = words["value"], words.end("value")
    is_number = bool(leading and end == leading.end() and value == leading["value"])
    for stated in _STATED_SCORE.finditer(body):
        between = body[end : stated.start()]
        lead_in = between[-200:]
        if is_number and _OF_THE_WHOLE.search(lead_in):
            break
        if is_number and _OTHER_HEADING.search("." + between + stated[0]):
            break
        later = stated["word"] or _whole_value(stated)
        if is_number and re.match(r"I(?: would|.d)", stated[0]) and _IMAGINED.search(re.split(r"[.\n]", lead_in)[-1]):
            end = stated.end()
            continue
        # A different score some paragraphs on may be a correction or a grade for the whole response.
        is_doubtful = is_number and ("\n\n" in between or stated["in_words"]) and _differ(value, later)
        value = f"{value[:40]} or {later}" if is_doubtful else later
        end, is_number = stated.end(), True
    if not end and (closing := _CLOSING_VALUE.search(body)):
        value, end = closing["value"], closing.end("value")
    if end and (second := _SECOND_THOUGHT.search(body, end)) and _differ(value, second["value"]):
        value = f"{value} or {second['value']}"
    return (value, end) if end else None


def _differ(one: str, other: str) -> bool:
    """Not so for "4" and "4 out of 5"."""
    return one != other and re.split(r" ?/| out of", one)[0] != other


def _whole_value(match: re.Match[str]) -> str:
    """In "3 of the claims are wrong", the 3 is no score."""
    if match["value"][-1].isdigit() and _SENTENCE_GOES_ON.match(match.string, match.end()):
        return match.string[match.start("value") : match.end() + 20]
    return match["value"]
