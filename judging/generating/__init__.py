"""Getting a system's responses from an endpoint."""
