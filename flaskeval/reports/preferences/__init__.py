"""The report on preferences: its table and figures. Its tables are in `layout.preferences`."""
