"""The split column."""

from metadata.files import cells
from metadata.files.columns import Reading, fold

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_split(reading: Reading, cell: str | None) -> str:
    """Other datasets use the heading for other things, so another word does not refuse the file."""
    word = fold(cells.name(cell))
    if word and word not in _SPLITS:
        reading.note("instances whose split is not train, validation or test were given none.")
    return _SPLITS.get(word, "")
