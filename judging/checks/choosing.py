"""Which option a text chooses. Rules go from the surest down, and a doubt gives no choice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from judging.checks.exact import normalised, plain

Options = dict[str, str]  # Each one's text, by capital letter.

LONGEST_READ = 20_000  # Characters at each end of a text.
_QUOTED_PART = 200  # Of a long option, this much is taken to quote it.

_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_BOXED = re.compile(r"\\boxed\{(?:\\text(?:bf)?\{)?\(?([A-Z])\)?\}")
_ALONE = re.compile(r"(?:option |choice )?[(\[]?([a-z])[)\]]?[.:]?")
_LABEL = re.compile(
    r"(?<![^\s\"':(\[/,])(?P<word>(?i:option|choice|letter) )?(?P<open>[(\[])?(?P<letter>[A-Za-z])"
    r"(?P<close>[)\]])?(?![\w'+#-]|\.\w)"
)
_DECLARES = re.compile(
    r"(?:\banswer|\b(?:correct|right|best|better|preferred|final|my) (?:\w+ )?(?:option|choice|response|one|statement))"
    r"(?: (?:to|for|from|among|of|here|in)\b[^.:\n]{0,60}?)?"
    r"(?: (?:is|would be|will be|must be|should be)\b(?: (?:therefore|clearly|likely|probably))?:?| ?[:=])"
    r"|\bI(?:'d| would| will)? (?:choose|pick|select|prefer|go with|recommend)\b:?"
    r"|答案[是为為]?:?|正解は|정답은",
    re.IGNORECASE,
)
_PRAISED = re.compile(
    r" (?:is|would be|seems|seems to be) "
    r"(?:correct\b|right\b|better\b|(?:the|a|my) (?:correct|right|best|better|preferred)\b)"
)
_DENIED = re.compile(
    r"\b(?:not|no|never|neither|nor|none|cannot|incorrect|wrong|false|eliminated?|rule[sd]? out|if|whether)\b|n't\b",
    re.IGNORECASE,
)
# A label is plainer than an option's words, so only a denial that points at it counts.
_LABEL_DENIED_BEFORE = re.compile(
    r"\b(?:incorrect|wrong|none of|eliminated?|rule[sd]? out)\b|\b(?-i:[A-Z])\)?,? (?:or|and) \Z"
    r"|(?:\b(?:not|never|cannot|neither|nor|if|whether)|n't)(?: \S+){0,4} \Z",
    re.IGNORECASE,
)
_LABEL_DENIED_AFTER = re.compile(r"\b(?:incorrect|wrong|false|ruled out|eliminated)\b|\A,? (?:\w+ ?(?:not|n't)\b)")
_DENIED_JUST_BEFORE = re.compile(r"\b(?:incorrect|wrong|if|whether|not|n't)(?: (?:the|a|an))? \Z", re.IGNORECASE)
_JOINED = re.compile(r" ?(?:,|/|&|,? ?(?:and|or)\b) ?")
_ENDS_A_LETTER = re.compile(r" ?(?:\Z|[\n.,;!\"。]| - |\(|(?:because|since|as|and|or)\b)")
_CONCLUDES = re.compile(r"\b(?:Therefore|Thus|Hence|So|In conclusion)\b")
_SENTENCE_END = re.compile(r"(?<=\w\w[.!?]) |\n")


@dataclass(frozen=True)
class _Mention:
    letter: str
    start: int
    end: int  # Past the option's text, if that follows.
    is_marked: bool  # As a label: (B), B), option B, or B. with its text.
    is_quoted: bool  # The option's text follows.
    is_closed: bool  # No words run on from it.


def chosen(options: Options, text: str, *, is_key: bool = False) -> str | None:
    """A key is a reference answer. It is held to the surer rules, since a mistake there would mark every system."""
    whole = normalised(text)
    if (alone := _ALONE.fullmatch(whole)) and alone[1].upper() in options:
        return alone[1].upper()
    if same := [letter for letter, option in options.items() if normalised(option) == whole]:
        return same[0] if len(same) == 1 else None
    reading = _Reading(options, text)
    if declared := sorted(reading.declarations(), key=lambda each: each[0]):
        letters = [letter for _, letter in declared]
        return None if is_key and len(set(letters)) > 1 else letters[-1]
    return reading.opening(is_key) or (None if is_key else reading.only_one_named())


def _tidied(text: str) -> str:
    text = _THOUGHTS.sub("", text)
    if len(text) > 2 * LONGEST_READ:
        text = f"{text[:LONGEST_READ]}\n{text[-LONGEST_READ:]}"
    return "\n".join(filter(None, map(plain, re.sub(r"\*\*|`", "", text).splitlines())))


class _Reading:
    def __init__(self, options: Options, text: str) -> None:
        self.text = _tidied(text)
        self.texts = {letter: _quoting(option) for letter, option in options.items()}
        # Where options are themselves letters, a bare one could be either.
        self.doubtful = {each for letter, option in options.items() if (each := option.strip(". ")) != letter}
        self.mentions: dict[int, _Mention] = {}
        end = 0
        for found in _LABEL.finditer(self.text):
            if found.start() >= end and (mention := self._mention(found)):
                self.mentions[mention.start], end = mention, mention.end
        self.marked = [each for each in self.mentions.values() if each.is_marked]

    def _mention(self, found: re.Match[str]) -> _Mention | None:
        letter, end = found["letter"].upper(), found.end()
        if letter not in self.texts or (found["open"] and not found["close"]):
            return None
        gap = self.text[end : end + 4]
        gap = gap[: len(gap) - len(gap.lstrip('.:,-"( '))]
        is_bracketed, is_lower = bool(found["close"]), found["letter"].islower()
        is_closed = bool(_ENDS_A_LETTER.match(self.text, end))
        quoted = (
            self.texts[letter].match(self.text, end + len(gap))
            if is_bracketed or found["word"] or gap.strip()
            else None
        )
        is_marked = bool(is_bracketed or quoted or (found["word"] and (is_closed or not is_lower)))
        if not is_marked and (
            letter in self.doubtful or (is_lower and self.text[end : end + 1] not in ("", ".", "\n"))
        ):
            return None
        return _Mention(letter, found.start(), quoted.end() if quoted else end, is_marked, bool(quoted), is_closed)

    def declarations(self) -> Iterator[tuple[int, str | None]]:
        """Where the text says what its answer is. The letter is None where it gives two."""
        for boxed in _BOXED.finditer(self.text):
            if boxed[1] in self.texts:
                yield boxed.start(), boxed[1]
        for found in _DECLARES.finditer(self.text):
            if _DENIED_JUST_BEFORE.search(self.text[max(0, found.start() - 20) : found.start()]):
                continue
            at = found.end() + len(rest := self.text[found.end() : found.end() + 4]) - len(rest.lstrip(' \n"'))
            mention = self.mentions.get(at) or self._bare_letter(at)
            if mention and (mention.is_marked or mention.is_closed):
                yield at, None if self._has_company(mention) else mention.letter
            elif letter := self._option_at(at):
                yield at, letter
        for mention in self.mentions.values():
            is_hedged = _DENIED.search(self._sentence(mention.start)[0])
            if _PRAISED.match(self.text, mention.end) and not is_hedged and self._opens_a_clause(mention):
                yield mention.start, mention.letter

    def opening(self, is_key: bool) -> str | None:
        """The label or option that the text starts with, unless it goes on to list the others."""
        first = self.mentions.get(0) or self._introduced()
        if first is None:
            return self._option_at(0)
        rest = self.text[first.end :]
        is_alone = first.is_quoted or rest[:2] in ("", ".", ".\n") or rest[0] == "\n"
        is_a_label = rest[:2] == ". " or (first.is_marked and not re.match(r" [a-z]", rest))
        if not (is_alone or (is_a_label and not is_key)) or self._has_company(first):
            return None
        if first.is_quoted and re.match(r" is (?:incorrect|wrong|not (?:the )?(?:correct|right))", rest):
            return None
        later = [each.letter for each in self.marked if each.start > first.start and self.text[each.start - 1] == "\n"]
        return None if first.letter == "A" and later[:1] == ["B"] else first.letter

    def _introduced(self) -> _Mention | None:
        """The first label, if it completes a sentence: “The valid conclusion is: B) …”."""
        if not self.marked:
            return None
        before = self.text[: self.marked[0].start].rstrip()
        is_denied = _LABEL_DENIED_BEFORE.search(f"{self._sentence(len(before))[0]} ")
        return self.marked[0] if before.endswith((" is", " is:", " be", " be:")) and not is_denied else None

    def only_one_named(self) -> str | None:
        """The one option that the conclusion names, or else the first sentence, or else all, and that is not denied."""
        named = [(each.start, each.end, each.letter) for each in self.marked]
        spans = [(*found.span(), letter) for letter, text in self.texts.items() for found in text.finditer(self.text)]
        kept = 0, 0
        for start, end, letter in sorted(spans, key=lambda span: (span[0], -span[1])):
            is_a_letter = end - start == 1 and self.text[start].isalpha()
            if not is_a_letter and (end > kept[1] or (start, end) == kept):  # Not inside a longer option.
                named.append((start, end, letter))
                kept = start, end
        # An opening label with its text gets here only as the head of a list.
        heads_a_list = 0 in self.mentions and self.mentions[0].is_quoted
        first_sentence = 0 if heads_a_list else len(self._sentence(0)[1])
        conclusion = max((found.start() for found in _CONCLUDES.finditer(self.text)), default=len(self.text))
        scopes = (conclusion, conclusion + len(self._sentence(conclusion)[1])), (0, first_sentence), (0, len(self.text))
        for low, high in scopes:
            within = [each for each in named if low <= each[0] < high]
            if len({letter for *_, letter in within}) == 1:
                start, end, letter = min(within, key=lambda each: (each[0], -each[1]))
                before, after = self._sentence(start)[0], self._sentence(end)[1]
                if start in self.mentions and self.mentions[start].is_marked:
                    is_denied = bool(_LABEL_DENIED_BEFORE.search(before) or _LABEL_DENIED_AFTER.search(after))
                    is_denied |= self._has_company(self.mentions[start])
                else:
                    is_denied = bool(_DENIED.search(f"{before} {after}"))
                if not (is_denied or after.endswith("?")):
                    return letter
        return None

    def _bare_letter(self, at: int) -> _Mention | None:
        """In scripts without spaces, a letter touches the words before it."""
        letter = self.text[at : at + 1]
        if letter not in self.texts or letter in self.doubtful or self.text[at - 1].isascii():
            return None
        return _Mention(letter, at, at + 1, False, False, not re.match(r"[ A-Za-z0-9]", self.text[at + 1 : at + 2]))

    def _option_at(self, at: int) -> str | None:
        """The option whose text is all that the sentence still holds."""
        letters = [
            letter
            for letter, text in self.texts.items()
            if (found := text.match(self.text, at)) and self._sentence(found.end())[1] in ("", ".", '".', '."', "!")
        ]
        return letters[0] if len(letters) == 1 else None

    def _has_company(self, mention: _Mention) -> bool:
        """Whether another option follows at once, as in “A or B”, or in a list of them."""
        if joined := _JOINED.match(self.text, mention.end):
            other = self.mentions.get(joined.end())
            return bool(other and other.letter != mention.letter and (other.is_marked or other.is_closed))
        gap = re.compile(r"\.?[ \n]").match(self.text, mention.end)
        other = self.mentions.get(gap.end()) if gap else None
        return bool(other and other.letter != mention.letter and other.is_quoted and other.is_marked)

    def _opens_a_clause(self, mention: _Mention) -> bool:
        """Not “vitamin C is better”, nor “A or B is correct”."""
        before = self._sentence(mention.start)[0].rstrip()
        return not before.endswith((" or", " and")) and (mention.is_marked or not before or before.endswith(","))

    def _sentence(self, at: int) -> tuple[str, str]:
        """Its part before `at`, and its part from there."""
        end = _SENTENCE_END.search(self.text, at, at + 1000)
        before = _SENTENCE_END.split(self.text[max(0, at - 300) : at])[-1]
        return before, self.text[at : end.start() if end else at + 1000]


def _quoting(option: str) -> re.Pattern[str]:
    """Matches the option's own words, never as part of another word or number."""
    words = _tidied(option).replace("\n", " ").rstrip(".") or "."
    tail = f"(?:{re.escape(words[_QUOTED_PART:])})?" if len(words) > _QUOTED_PART else r"(?!\w|[.,/^]\d)"
    return re.compile(rf"(?<![\w/^-])(?<!\d[.,]){re.escape(words[:_QUOTED_PART])}{tail}", re.IGNORECASE)
