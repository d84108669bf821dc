"""Runs that fill in a dataset: tags, reference answers and subquestions."""
