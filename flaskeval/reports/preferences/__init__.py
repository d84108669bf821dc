"""The report on preferences: its table, figures and layout. The formats and pages are those of any report."""
