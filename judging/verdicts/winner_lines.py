"""Winners written as text: `Factuality: A`, `Winner: B`, `[[A]]`, or a paragraph that opens or ends with one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judging.verdicts.lines import Section, sections_of
from judging.verdicts.statements import Block, visible

_GAP = r"""[ \t*_`'"“”‘’]{0,12}+"""  # noqa: RUF001
# Only capitals, since "a" is also a word.
_SIDE = r"(?:(?i:response|answer) )?\(?(?-i:[AB])\)?(?![\w'’/])"
_TIE = r"(?:(?:it is |it['’]s )?a )?(?:tie|tied|draw)\b"
_WINS = r"(?:is (?:clearly |slightly |actually )?(?:the )?(?:better(?: one| response)?|winner|preferred)|wins)"
_WINNER = re.compile(rf"(?:(?:(?:response|answer)[ _]?)?\(?(?P<side>[ab])\)?(?: {_WINS})?|{_TIE}|equal)", re.IGNORECASE)
# "A (clearer)" and "B - it is right". A remark that names a verdict could be a second one.
_REMARK = re.compile(r"(?: \(| [-–—] )(?!or\b)(?!.*\b(?:[AB]|[Tt]ie)\b).*+$")

_CLAUSE_ENDS = rf"(?={_GAP}(?:[.!]|[,}}]*+[ ]*+(?:\n|$)|[-–—] |,? ?(?:because|since)\b|[(|]))"
_SENTENCE = rf"(?P<value>{_SIDE}{_GAP}{_WINS}|{_TIE})(?: overall| here)?{_CLAUSE_ENDS}"
_STATED = rf"(?P<value>{_SIDE}(?:{_GAP}{_WINS})?|{_TIE}){_CLAUSE_ENDS}(?! ?\(or\b)"
# A few words in a verdict's place are taken as they are, so that they fail and no draft stands in for them.
_FEW_WORDS = r"(?P<other>[^\s{}`]{1,20}(?: [^\s{}`]{1,20}){0,2})[ }]*+(?:\n|$)"
_LEADING = re.compile(rf"\s*+{_GAP}(?:{_STATED}|{_FEW_WORDS})", re.IGNORECASE)
_LABELLED = re.compile(
    r"(?P<whole>\boverall )?\b(?:winner|verdict|better response|preference)"
    rf"(?:{_GAP}[:=]| is\b:?)\s*+{_GAP}(?:{_STATED}|(?P<other>[^\n]{{1,60}}))",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\[\[(?P<value>[^\W\d][^][\n]{0,11})\]\]")
_CONCLUSION = re.compile(
    rf"(?:^|(?<=[.!] ))(?:(?:overall|therefore|so|thus|hence|on balance|in conclusion),? )?{_GAP}{_SENTENCE}",
    re.IGNORECASE | re.MULTILINE,
)
_ANY_SENTENCE = re.compile(rf"(?<!\w)(?P<value>{_SIDE}{_GAP}{_WINS}|(?:it is|it['’]s) a tie){_CLAUSE_ENDS}", re.I)
_SECOND_THOUGHT = re.compile(
    rf"\b(?:make (?:that|it)|should (?:be|have been)|(?:chang|switch|revis)\w* (?:\w+ ){{0,2}}to|"
    # An "answer" or "choice" may also be an option of a multiple-choice question, so it only raises doubt.
    rf"I (?:prefer|choose|pick)|go with|(?:final answer|choice){_GAP}(?::| ?is)){_GAP}(?P<value>{_SIDE}|{_TIE})",
    re.IGNORECASE,
)


def winner_of(value: str) -> str | None:
    """One of "A", "B" and "tie", or None if the value is none of them."""
    bare = re.sub(r"""[*`"“”\[\]]""", "", visible(value)[:500]).strip(" \t\n_'‘’.,!")  # noqa: RUF001
    stated = _WINNER.fullmatch(_REMARK.sub("", bare))
    return stated and (stated["side"].upper() if stated["side"] else "tie")


@dataclass(frozen=True)
class _Statement:
    name: str
    value: str
    start: int
    end: int
    is_sentence: bool = False


def winner_blocks(text: str, names: Sequence[str]) -> list[Block]:
    """The stated winners, split into attempts at a verdict: a new one starts where a name comes round again."""
    sections = sections_of(text, names)
    if len(names) == 1:
        # All of the reply is about the one criterion, so each statement is a verdict of its own.
        before = Section(names[0], 0, 0, text[: sections[0].start])
        stated = [found for section in (before, *sections) for found in _statements(section, is_alone=True)]
    else:
        stated = [_agreed(found) for section in sections if (found := _statements(section, is_alone=False))]
    closing = len(stated) - len(names)
    if [each.name for each in stated[max(closing, 0) :]] != list(names):
        closing = -1
    blocks: list[Block] = []
    for index, each in enumerate(stated):
        if not blocks or each.name in blocks[-1].values or index == closing:
            blocks.append(Block(each.start, each.end, is_remark=each.is_sentence))
        blocks[-1].values[each.name], blocks[-1].end = each.value, each.end
    return blocks


def corrections(after: str, winners: Mapping[str, str]) -> Iterator[str]:
    """Passages after a verdict that leave it in doubt."""
    for name, winner in winners.items():
        says = rf"\b{re.escape(name)}\b{_GAP}(?:is|goes to|should (?:be|go to|have been))(?: actually| really)? "
        found = re.finditer(rf"{says}{_GAP}(?P<value>{_SIDE}|{_TIE})", after, re.IGNORECASE)
        yield from (each[0] for each in found if winner_of(each["value"]) != winner)
    given = set(winners.values())
    yield from (each[0] for each in _SECOND_THOUGHT.finditer(after) if {winner_of(each["value"])} != given)
    yield from (each[0] for each in _ANY_SENTENCE.finditer(after) if winner_of(each["value"]) not in given)


def _statements(section: Section, is_alone: bool) -> list[_Statement]:
    body, offset = section.body, section.body_start

    def statement(match: re.Match[str], start: int | None = None) -> _Statement:
        group = "value" if match["value"] else "other"
        end = match.end() if match.re is _BRACKETED else match.end(group)
        begins = offset + match.start() if start is None else start
        return _Statement(section.name, match[group], begins, offset + end, match.re is _CONCLUSION)

    # Among several criteria, an "overall winner" belongs to none. After "is", other words are just a sentence.
    labelled = (m for m in _LABELLED.finditer(body) if is_alone or not m["whole"])
    found = [statement(m) for m in labelled if m["value"] or re.search("[:=]", body[m.start() : m.start("other")])]
    found += map(statement, _BRACKETED.finditer(body))
    has_heading = section.body_start > section.start
    leading = _LEADING.match(body)
    # Without a heading, a letter that opens a longer reply is no verdict.
    if leading and (has_heading or (leading["value"] and not body[leading.end() :].strip(".*\n "))):
        first = statement(leading, section.start)
        # A few words before a stated winner are reasons.
        if not any(each.start < first.end or leading["other"] for each in found):
            found.append(first)
    if not found and (said := list(_CONCLUSION.finditer(body))):
        found = [statement(said[-1])]
    found.sort(key=lambda each: each.start)
    if found and re.search(_WINS, found[-1].value, re.IGNORECASE):
        # Reasons often weigh both sides in such sentences, and then none of them is the verdict.
        weighed = [statement(m) for m in _ANY_SENTENCE.finditer(body)]
        if any(winner_of(each.value) != winner_of(found[-1].value) for each in weighed):
            return [_agreed([*weighed, found[-1]])]
    if found and not is_alone and (second := _SECOND_THOUGHT.search(body, found[-1].end - offset)):
        found.append(statement(second))
    return found


def _agreed(found: Sequence[_Statement]) -> _Statement:
    """Two different winners under one name may be a correction, or a verdict on the whole."""
    values = {winner_of(each.value) or each.value: None for each in found}
    return _Statement(found[0].name, " or ".join(values), found[0].start, found[-1].end, found[-1].is_sentence)
