"""The API for judges and runs."""
