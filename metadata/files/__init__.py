"""Bytes to rows, for every import. Free of Django, so that commands, uploads and the API read a file alike."""

from metadata.files.describing import Description, describe
from metadata.files.source import Source

__all__ = ["Description", "Source", "describe"]
