"""The in-memory table of scores, and what is done to it before any figure. Needs no database."""
