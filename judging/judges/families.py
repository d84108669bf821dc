"""Models tend to favour their own family's responses. Names are all there is to go by."""

import re
from collections.abc import Iterable

_FAMILIES = {
    "GPT": r"(?:chat)?gpt(?![-_ ]?(?:j|neox?|4all)\b)|(?:text.)?davinci|o[1-9](?![0-9a-z])",
    "Claude": r"claude|opus|sonnet|haiku",
    "Gemini": r"gemini|gemma|bard|palm",
    "Llama": r"(?:code|tiny)?llama|vicuna|alpaca|wizardlm|tulu",
    "Mistral": r"m[ai]gistral|mi[sx]tral|ministral|codestral",
    "Qwen": r"qwen|qwq",
    "DeepSeek": r"deepseek",
    "Phi": r"phi",
    "Grok": r"grok",
}


def same_family(model: str, systems: Iterable[str]) -> list[str]:
    return sorted(system for system in systems if model and _families(system) & _families(model))


def family_warning(model: str, systems: Iterable[str]) -> str:
    """Blank unless a system's name suggests the same family as the judge's model."""
    if kin := same_family(model, systems):
        return (
            f"By their names, the judge's model {model} is of one family with {', '.join(kin)}. "
            "Judges tend to favour their own family: check those scores against people's, or another judge's."
        )
    return ""


def _families(name: str) -> set[str]:
    name = name.lower()
    known = {family for family, words in _FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{words})(?![a-z])", name)}
    return known | {re.sub(r"[\W_]", "", name.rpartition("/")[2])}
