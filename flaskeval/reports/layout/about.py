"""What a report says about itself."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from flaskeval.reports.results.report import FILTERS, Options, Report


def title(report: Report) -> str:
    return f"Report on {report.origin.name}"


def provenance(report: Report) -> dict[str, str]:
    counts = asdict(report.counts)
    if found := report.preferences:
        del counts["scores"], counts["units"]
        counts = {"preferences": found.preferences, "pairs": found.pairs, **counts}
    facts = {
        "Data": ", ".join(f"{name} {n:,}" for name, n in counts.items()),
        f"Digest of the {report.noun}": report.origin.digest,
        **choices(report.options, report.noun),
        "Made by": f"flaskeval {program_version()}",
    }
    return {label: fact for label, fact in facts.items() if fact}


def choices(options: Options, noun: str = "scores") -> dict[str, str]:
    kept = (f"{name}: {', '.join(options.filters[name])}" for name in FILTERS if options.filters.get(name))
    switches = {
        "labelers' names are positions, not people": options.anonymous_raters,
        "labelers have pseudonyms": options.pseudonyms,
        f"{noun} as first submitted": options.first_submitted,
        "excluded labelers put back": options.with_excluded,
        f"target width {options.target_width}": options.target_width,
    }
    chosen = [
        *[f"epsilon {options.epsilon:g}"] * (noun == "scores"),
        *(words for words, is_on in switches.items() if is_on),
    ]
    return {"Filters": "; ".join(kept) or "none", "Options": "; ".join(chosen) or "none"}


@cache
def program_version() -> str:
    try:
        return version("flaskeval")
    except PackageNotFoundError:
        return "from a checkout"
