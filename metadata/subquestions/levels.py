"""What each score means when the question asks for a yes or a no."""

FIVE_LEVELS = (
    "No. The response does none of this, or does the opposite.",
    "Mostly no. It makes a start, but the greater part is missing or wrong.",
    "Partly. About as much is missing or wrong as is there and right.",
    "Mostly yes. It does this, apart from a small gap or slip.",
    "Yes. It does all of this, with nothing missing or wrong.",
)


def subquestion_levels(count: int) -> list[str]:
    """Lowest first, for a scale of `count` points."""
    if count == len(FIVE_LEVELS):
        return list(FIVE_LEVELS)
    between = (f"In part: about {step / (count - 1):.0%} of it is there and right." for step in range(1, count - 1))
    return [FIVE_LEVELS[0], *between, FIVE_LEVELS[-1]]
