"""What a report says about itself."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from flaskeval.reports.report import FILTERS, Options, Report


def title(report: Report) -> str:
    return f"Report on {report.origin.name}"


def provenance(report: Report) -> dict[str, str]:
    counts = ", ".join(f"{name} {n:,}" for name, n in asdict(report.counts).items())
    facts = {
        "Data": counts,
        "Digest of the scores": report.origin.digest,
        **choices(report.options),
        "Made by": f"flaskeval {program_version()}",
    }
    return {label: fact for label, fact in facts.items() if fact}


def choices(options: Options) -> dict[str, str]:
    kept = (f"{name}: {', '.join(options.filters[name])}" for name in FILTERS if options.filters.get(name))
    switches = {
        "labelers' names are positions, not people": options.anonymous_raters,
        "labelers have pseudonyms": options.pseudonyms,
        "scores as first submitted": options.first_submitted,
        "excluded labelers put back": options.with_excluded,
        f"target width {options.target_width}": options.target_width,
    }
    chosen = [f"epsilon {options.epsilon:g}", *(words for words, is_on in switches.items() if is_on)]
    return {"Filters": "; ".join(kept) or "none", "Options": "; ".join(chosen)}


@cache
def program_version() -> str:
    try:
        return version("flaskeval")
    except PackageNotFoundError:
        return "from a checkout"
