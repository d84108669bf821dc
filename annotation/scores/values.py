"""How a score is written. In the database N/A is null; everywhere else it is spelled out."""

NOT_APPLICABLE = "N/A"


def written(value: float | None) -> int | float | str:
    if value is None:
        return NOT_APPLICABLE
    return int(value) if value == int(value) else value


def shown(value: float | None) -> str:
    return str(written(value))
