"""Scores (`scores`, `studies`) -> one `Report` (`figures`) -> its tables (`layout`) -> `formats` and the page."""
