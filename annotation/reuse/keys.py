"""The rule of reuse: a score belongs to what was shown, and serves wherever all of that is equal."""

import hashlib
import json

from django.db.models import QuerySet

from annotation.models import Criterion
from metadata.conversations.messages import Question, ResponseContent, as_chat, conversation, stored
from metadata.conversations.passages import passages_text
from metadata.datasets.correcting import TEXT_FIELDS
from metadata.models import Response

# Compared exactly, and before masking: one mask covers all of an instance's responses, so equal texts are shown alike.
_SHOWN = "text", *(f"instance__{field}" for field in TEXT_FIELDS)
_STRUCTURED = "messages", "context", "instance__messages", "instance__tools"


def text_keys(responses: QuerySet[Response]) -> dict[int, str]:
    """By id: a digest of all that is shown of a response and its instance. Equal responses are those with one key."""
    rows = responses.order_by().values_list("pk", *_SHOWN, *_STRUCTURED).iterator()
    return {pk: hashlib.sha256("\0".join(_shown(*fields)).encode()).hexdigest() for pk, *fields in rows}


def _shown(text: str, instruction: str, reference: str, context: str, *structured: str | None) -> list[str]:
    """Messages count as raters get them, so a call's id makes no difference. Plain texts keep their earlier keys."""
    texts = [text, instruction, reference, context]
    if not any(structured):
        return texts
    messages, passages, asked, tools = structured
    chat = as_chat(conversation(Question(instruction, context, asked), ResponseContent(text, messages)))
    is_plain = chat == [{"role": "user", "content": instruction}, {"role": "assistant", "content": text}]
    own = passages_text(passages)
    more = [None if is_plain else chat, stored(tools), None if own == context else own or None]
    return [*texts, json.dumps(more, sort_keys=True)] if any(more) else texts


def wording_key(criterion: Criterion) -> str:
    """A digest of all that is asked. Within one item every response meets the same criteria, so its text decides."""
    wording = [criterion.skill.name, criterion.question, criterion.skill.scale[0], criterion.levels]
    # Exported scores hold this digest in `text_hash`, so the empty values must stay.
    return hashlib.sha256(json.dumps(["", wording, None], sort_keys=True).encode()).hexdigest()
