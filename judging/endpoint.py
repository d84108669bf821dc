"""Where model calls go. It is the operator's setting, read from the environment and never stored with its secrets."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from metadata.support.errors import Problem, Refused

OPENAI = "https://api.openai.com/v1"
HOW_TO_SET = (
    "Set OPENAI_API_KEY for OpenAI, or OPENAI_BASE_URL (such as http://127.0.0.1:8080/v1) for a compatible server."
)
# Endpoints quote a wrong key back whole, or with its middle starred out.
_LOOKS_LIKE_A_KEY = re.compile(r"\bsk-[\w*.-]{6,}|\b[\w-]+\*{4,}[\w-]*|(?<=Bearer )\S+|(?<=Basic )[\w+/=]{12,}")
# Local servers are given placeholders such as "none", which must not be cut out of a judge's reasons.
_SHORTEST_REAL_KEY = 12


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)

    @property
    def address(self) -> str:
        """The URL without the parts that can hold a secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def clean_reply(self, text: str) -> str:
        for secret in self._secrets():
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "[key]")
        return storable(text)

    def clean_error(self, text: str) -> str:
        text = self.clean_reply(text)
        for secret in self._secrets():
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "[key]", text)
        return " ".join(_LOOKS_LIKE_A_KEY.sub("[key]", text[:2000]).split())[:500]

    def _secrets(self) -> list[str]:
        parts = urlsplit(self.url)
        in_query = [value for name, value in parse_qsl(parts.query) if "version" not in name]
        return [secret for secret in (self.key, parts.password, unquote(parts.password or ""), *in_query) if secret]


def storable(text: str) -> str:
    """Databases take neither NUL nor half a surrogate pair, and JSON can carry both."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def configured_endpoint() -> Endpoint:
    url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    if not url and not key:
        raise Refused(Problem("No model endpoint is set.", HOW_TO_SET))
    if not re.fullmatch(r"[ -~]*", key):
        raise Refused(Problem("OPENAI_API_KEY holds a line break or a character that no key has.", "Copy it again."))
    if url and not _is_web_address(url):
        raise Refused(Problem("OPENAI_BASE_URL is not a web address.", "Write it like http://127.0.0.1:8080/v1."))
    return Endpoint(url or OPENAI, key)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
