"""How the stand-in compares two responses. Its verdicts are simulated."""

import hashlib
import json
import math
import re

ALWAYS_FIRST = "always-first"


def responses_in(request):
    """The two that are compared, as shown, or none."""
    fence = r"<<<BEGIN RESPONSE ([AB]) (\w+)>>>\n(.*?)\n<<<END RESPONSE \1 \2>>>"
    return [text for _, _, text in re.findall(fence, request["messages"][-1]["content"], re.DOTALL)]


def preferred(first, second, skill):
    """Mostly the longer, whichever is shown first."""

    def merit(text):
        return math.log1p(len(text)) + hashlib.sha256(f"{skill}:{text}".encode()).digest()[0] / 128

    lead = merit(first) - merit(second)
    return "tie" if abs(lead) < 0.15 else "A" if lead > 0 else "B"


def comparison(request):
    """The reply's text, or None if the request is no comparison."""
    if not (shown := responses_in(request)):
        return None
    shape = request["messages"][-1]["content"].rpartition("\n")[2]
    skills = [json.loads(key) for key in re.findall(r'("(?:[^"\\]|\\.)+"): (?:\{"reasons"|WINNER)', shape)]
    skills = [skill for skill in skills if skill != "winner"]
    winners = {skill: "A" if request["model"] == ALWAYS_FIRST else preferred(*shown, skill) for skill in skills}
    reasons = {skill: f"Simulated reasons about {skill.lower()} go here." for skill in skills}
    if '"reasons"' in shape:
        return json.dumps({skill: {"reasons": reasons[skill], "winner": winners[skill]} for skill in skills})
    if "Explain nothing." in request["messages"][-1]["content"].rpartition(">>>")[2]:
        return json.dumps(winners)
    return "\n\n".join([*(f"{skill}: {reasons[skill]}" for skill in skills), repr(winners)])
