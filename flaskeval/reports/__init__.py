"""`scores` (from `files` or `studies`) -> `figures` -> `results` -> `layout` -> `formats`, `views` and `api`."""
