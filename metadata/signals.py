"""Lets the apps above take part in a correction without this one importing them."""

from django.dispatch import Signal

# Sent with `instance`. Each receiver returns a list of sentences, one for each use that fixes the instance's text.
uses_wanted = Signal()

# Sent with `old` and `new`, inside the correction's transaction, once the responses have been copied to `new`.
instance_superseded = Signal()

# Sent with `instances`. Each receiver returns (instance's id, expectation, study) for each that a check has read.
checked_wanted = Signal()
