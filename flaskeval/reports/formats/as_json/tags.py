"""The labelers' checks of the tags, as JSON."""

from flaskeval.reports.formats.as_json.values import Json, agreement_json, correlation_json, score_json
from flaskeval.reports.results.tags import TagChecks


def tags_json(checks: TagChecks) -> Json:
    return {
        "domain_acceptance": score_json(checks.domain_acceptance),
        "skill_acceptance": {
            "overall": score_json(checks.skill_acceptance),
            "by_skill": {skill: score_json(share) for skill, share in checks.by_skill.items()},
        },
        "difficulty": {
            "correlation": correlation_json(checks.difficulty_correlation),
            "agreement": agreement_json(checks.difficulty_agreement),
        },
    }
