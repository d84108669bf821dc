"""What a report says about itself."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from flaskeval.reports.report import FILTERS, Report


def title(report: Report) -> str:
    return f"Report on {report.origin.name}"


def provenance(report: Report) -> dict[str, str]:
    counts = ", ".join(f"{name} {n:,}" for name, n in asdict(report.counts).items())
    filters = report.options.filters
    facts = {
        "Data": counts,
        "Digest of the scores": report.origin.digest,
        "Filters": "; ".join(f"{name}: {', '.join(filters[name])}" for name in FILTERS if filters.get(name)),
        "Options": "; ".join(_choices(report)),
        "Made by": f"flaskeval {program_version()}",
    }
    return {label: fact for label, fact in facts.items() if fact}


def _choices(report: Report) -> list[str]:
    options = report.options
    switches = {
        "labelers' names are positions, not people": options.anonymous_raters,
        "labelers have pseudonyms": options.pseudonyms,
        "scores as first submitted": options.first_submitted,
        "excluded labelers put back": options.with_excluded,
        f"target width {options.target_width}": options.target_width,
    }
    return [f"epsilon {options.epsilon:g}", *(words for words, is_on in switches.items() if is_on)]


@cache
def program_version() -> str:
    try:
        return version("flaskeval")
    except PackageNotFoundError:
        return "from a checkout"
