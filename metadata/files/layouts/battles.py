"""Arena battles whose winner is marked in one of three columns of ones and zeros."""

from metadata.files import cells
from metadata.files.cells import BadCell
from metadata.files.columns import Reading, Records, derived, fold

_FLAGS = {"winnermodela": "a", "winnermodelb": "b", "winnertie": "tie"}


def winner_flags(records: Records, reading: Reading) -> Records:
    last, flags, widened = None, {}, derived("winner")
    for line, headings, row in records:
        if headings is not last:
            last, widened = headings, (*headings, *derived("winner"))
            flags = {place: _FLAGS[fold(name)] for place, name in enumerate(headings) if fold(name) in _FLAGS}
            if flags and reading.match(headings)["winner"]:
                flags = {}
        if not flags:
            yield line, headings, row
            continue
        reading.layout = "battles with a column for each outcome"
        reading.absorbed.update(headings[place] for place in flags)
        try:
            marked = [side for place, side in flags.items() if cells.truth(cells.name(row[place]).removesuffix(".0"))]
            if len(marked) > 1:
                raise BadCell("More than one outcome is marked.", "Put a 1 in only one of the winner columns.")
        except BadCell as bad:
            reading.complain(line, "winner", *bad.args)
            marked = []
        yield line, widened, [*row, "".join(marked)]
