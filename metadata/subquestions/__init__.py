"""Instance-specific rubrics: questions about one instance, each tied to one of its skills."""
