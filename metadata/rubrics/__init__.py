"""Rubrics: their text, their files, their numbered versions and their pages."""

from metadata.rubrics.reading import read_rubric
from metadata.rubrics.versions import (
    DEFAULT_RUBRIC,
    get_rubric,
    import_rubric,
    install_builtin_rubrics,
    known_skill_names,
    save_rubric,
)

__all__ = [
    "DEFAULT_RUBRIC",
    "get_rubric",
    "import_rubric",
    "install_builtin_rubrics",
    "known_skill_names",
    "read_rubric",
    "save_rubric",
]
