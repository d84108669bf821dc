"""What the labelers' answers say about the instances' tags."""

from dataclasses import dataclass

from flaskeval.agreement import Agreement, Correlation, Estimate


@dataclass(frozen=True)
class TagChecks:
    domain_acceptance: Estimate
    skill_acceptance: Estimate
    by_skill: dict[str, Estimate]
    difficulty_correlation: Correlation  # Of the tag with the labelers' mean.
    difficulty_agreement: Agreement  # Among the labelers.
    was_asked: bool  # Whether any labeler answered on a domain or a difficulty.
