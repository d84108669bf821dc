"""The report as typed values: `report` is the whole, and the other modules are its parts."""
