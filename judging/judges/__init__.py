"""Judges on a study: starting one, the experiments on it, and what is known of it."""
