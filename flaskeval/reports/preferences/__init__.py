"""The report on preferences: its table, figures, layout and JSON. The formats and pages are those of any report."""
