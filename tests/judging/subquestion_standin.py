"""The stand-in's drafts: one for each skill, and a second for the first."""

import json
import re


def drafts(request):
    """None for a request of another kind."""
    if not request["messages"][0]["content"].startswith("You write a checklist"):
        return None
    skills = re.findall(r"(?m)^- ([^:]+):", request["messages"][-1]["content"].rpartition("The skills:")[2])
    pairs = [(skill, f"Does the response pass simulated check {n}?") for n, skill in enumerate(skills[:1] + skills, 1)]
    if "response_format" in request:
        return json.dumps({"subquestions": [{"skill": skill, "question": text} for skill, text in pairs]})
    return "\n".join(f"{n}. **{skill}**: {text}" for n, (skill, text) in enumerate(pairs, 1))
