"""The report on preferences: its table of verdicts and its figures. `layout.preferences` sets them out."""
