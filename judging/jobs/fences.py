"""Marks material off in a prompt, so that it cannot pass for instructions."""

import hashlib
import json
from collections.abc import Mapping


def fenced(material: Mapping[str, str]) -> dict[str, str]:
    # No text can hold its own hash, so none can close its fence.
    code = hashlib.sha256(json.dumps(material).encode()).hexdigest()[:10]
    return {title: f"<<<BEGIN {title} {code}>>>\n{text}\n<<<END {title} {code}>>>" for title, text in material.items()}
