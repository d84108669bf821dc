"""Reads a judge's reply into scores. No Django."""

from judging.verdicts.reading import Verdict, read_verdict
from judging.verdicts.statements import Unreadable

__all__ = ["Unreadable", "Verdict", "read_verdict"]
