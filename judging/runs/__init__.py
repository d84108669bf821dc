"""A run as its user meets it, whatever its job: options, an estimate, starting and steering. `runner` does the work."""
