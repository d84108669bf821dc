"""Verdicts written as JSON or as Python literals, anywhere in a reply."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from judging.verdicts.statements import Block, folded

_OPENING = re.compile(r"""(?:\[\s*)?\{\s*["']""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|[][{}]""", re.DOTALL)
_DEEPEST = 8
# A model stuck in a loop can open thousands of braces. What is left unparsed is still read as labelled lines.
_MOST_OPENINGS = 200
_SCORE_KEYS = ("finalscore", "score", "rating")
_NAME_KEYS = ("skill", "criterion", "name")
_REASON_KEYS = ("reasons", "reason", "reasoning", "rationale", "feedback", "explanation")
_WORDS_IN_A_VALUE = 4


def dictionary_blocks(text: str, names: Sequence[str]) -> list[Block]:
    known = {folded(name): name for name in names}
    blocks, position = [], 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            break
        start = opening.start()
        end = _closing(text, start)
        data = _literal(text[start:end])
        position = start + 1 if data is None else end
        for entries in _entries(data, known):
            block = Block(start, end)
            for name, entry in entries.items():
                block.values[name], block.reasons[name] = _value_and_reasons(entry)
            # Sentences under the skills' names are reasons, and the scores stand elsewhere.
            if not all(len(value.split()) > _WORDS_IN_A_VALUE for value in block.values.values()):
                blocks.append(block)
    return blocks


def _closing(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not 0 < depth <= _DEEPEST:
            return start if depth else token.end()
    return start


def _literal(source: str) -> Any:
    try:
        return json.loads(source, strict=False)
    except ValueError:
        pass
    # Reasons hold LaTeX and Windows paths, whose backslashes are no escapes.
    escaped = re.sub(r"\\(.)", lambda m: m[0] if m[1] in "\\'\"" else "\\" + m[0], source, flags=re.DOTALL)
    try:
        return json.loads(escaped, strict=False)
    except ValueError:
        pass
    try:
        return ast.literal_eval(escaped.replace("\n", " "))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return None


def _entries(data: Any, known: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Every mapping from the criteria's names to something, in the order written."""
    if isinstance(data, dict):
        pairs, inner = list(data.items()), list(data.values())
    elif isinstance(data, list):
        pairs, inner = [(_first(row, _NAME_KEYS), row) for row in data if isinstance(row, dict)], data
    else:
        return
    if entries := {known[folded(key)]: value for key, value in pairs if isinstance(key, str) and folded(key) in known}:
        yield entries
    for value in inner:
        yield from _entries(value, known)


def _value_and_reasons(entry: Any) -> tuple[str, str]:
    if not isinstance(entry, dict):
        return _text(entry), ""
    reasons = _first(entry, _REASON_KEYS)
    return _text(_first(entry, _SCORE_KEYS)), reasons if isinstance(reasons, str) else ""


def _text(value: Any) -> str:
    try:
        return str(value)
    except ValueError:
        return "a huge number"


def _first(entry: dict[Any, Any], keys: Sequence[str]) -> Any:
    by_key = {folded(key): value for key, value in entry.items() if isinstance(key, str)}
    return next((by_key[key] for key in keys if key in by_key), None)
