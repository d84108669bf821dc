"""Reads a judge's reply into scores, or into the better of two responses. No Django."""

from judging.verdicts.reading import Verdict, read_verdict
from judging.verdicts.statements import Unreadable
from judging.verdicts.winners import read_comparison

__all__ = ["Unreadable", "Verdict", "read_comparison", "read_verdict"]
