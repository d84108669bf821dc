"""Finding where a text tells which system wrote it."""

import re
from collections.abc import Callable, Iterator
from functools import cache

# Makers by model family. Google, Meta and their like are left out: they are everyday subjects, and count only
# when a response says that they made it.
MAKERS = {
    "claude": ["Anthropic"],
    "chatgpt": ["OpenAI"],
    "gpt": ["OpenAI"],
    "davinci": ["OpenAI"],
    "vicuna": ["LMSYS", "Large Model Systems Organization"],
    "llama": ["Meta AI"],
    "bard": ["Google AI"],
    "gemini": ["Google DeepMind"],
    "gemma": ["Google DeepMind"],
    "tulu": ["Allen Institute for AI"],
    "qwen": ["Alibaba Cloud"],
    "grok": ["xAI"],
}
_PLAIN_WORDS = {
    *("base", "baseline", "chat", "code", "final", "flash", "human", "instruct", "large", "latest", "medium", "meta"),
    *("mini", "model", "open", "ours", "preview", "small", "system", "test", "text", "tuned", "turbo", "google"),
}
_NAME = r"(?P<term>[A-Z][\w-]*(?:\.\d+)?(?: [A-Z][\w-]*){0,3})"
_MACHINE = r"(?:AI|[Aa]rtificial [Ii]ntelligence|language model|chatbot)"
_I_AM = r"(?:I am|I['’]m|[Mm]y name is)"
_MADE_BY = r"(?:created|developed|trained|made|built|designed) by (?:(?:the )?(?:researchers|team) (?:at|from) )?"
_INTRODUCTIONS = [
    re.compile(
        rf"\b(?:{_I_AM}|[Aa]s)(?: \w+,?){{0,2}} an? (?:\w+ ){{0,2}}{_MACHINE}(?: \w+){{0,2}},? {_MADE_BY}{_NAME}"
    ),
    re.compile(rf"\bI(?: was| am|['’]m| have been) {_MADE_BY}{_NAME}"),
    re.compile(rf"\b{_I_AM} {_NAME}, (?:an?|your) (?:\w+ ){{0,2}}{_MACHINE}\b"),
]
_KNOWN_MODEL = re.compile(rf"\b{_I_AM} (?P<term>(?=[A-Z])(?i:{'|'.join(MAKERS)})(?:-?\d\w*)?)\b(?! [A-Z])")
_SURNAME = re.compile(r" (?!AI\b|Help\b|I\b)[A-Z]")

Span = tuple[int, int]


def giveaway_spans(text: str, system: str, is_subject: Callable[[str], bool]) -> list[Span]:
    """Where the text introduces its author, or names the system or its maker without being about them."""
    spans = set(_introductions(text))
    names, makers = _own_terms(system)
    for match in makers.finditer(text) if makers else ():
        if not is_subject(match[0]):
            spans.add(match.span())
    for match in names.finditer(text) if names else ():
        is_proper = not match[0].islower() or (match[0] == system and not system.isalpha())
        if is_proper and not _SURNAME.match(text, match.end()) and not is_subject(match[0]):
            spans.add(match.span())
    return sorted(spans)


def _introductions(text: str) -> Iterator[Span]:
    if any(cue in text for cue in ("ed by ", "made by ", "built by ", "I am ", "I'm ", "I’m ", " name is ")):
        for pattern in (*_INTRODUCTIONS, _KNOWN_MODEL):
            yield from (match.span("term") for match in pattern.finditer(text) if not _is_quoted(text, match.start()))


def _is_quoted(text: str, at: int) -> bool:
    """A character in a story may introduce itself too."""
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line.count('"') % 2 == 1 or line.count("“") > line.count("”")


@cache
def _own_terms(system: str) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    """Patterns for the system's name and its maker's. `llama2_chat_13b` answers to Llama and Llama2."""
    words = [word for word in re.findall(r"[^\W\d_]+", system.casefold()) if word not in _PLAIN_WORDS]
    families = [word for word in words if word in MAKERS] or [word for word in words if len(word) > 3][:1]
    names = [re.escape(system)] if len(system) > 3 and not system.isalpha() and words else []
    names += [rf"{'(?:chat)?' if family == 'gpt' else ''}{family}(?:-?\d\w*(?:\.\d+)?)?" for family in families]
    makers = [re.escape(maker) for family in families for maker in MAKERS.get(family, [])]
    return (
        re.compile(rf"(?<![\w-])(?:{'|'.join(names)})(?!\w)", re.IGNORECASE) if names else None,
        re.compile(rf"\b(?:{'|'.join(makers)})\b") if makers else None,
    )
