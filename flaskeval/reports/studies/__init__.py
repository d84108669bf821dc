"""Reports on a study: gathering its scores and records, and keeping what was built."""
