"""The API for studies, their panels and their scores."""
