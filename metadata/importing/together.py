"""Several files of instances and responses as one import."""

from collections.abc import Sequence

from django.db import transaction

from metadata.files import Source
from metadata.importing.instances import import_instances
from metadata.importing.outcome import Outcome
from metadata.importing.responses import import_responses
from metadata.support.errors import Refused


@transaction.atomic
def import_files(
    dataset_name: str,
    instances: Sequence[Source],
    responses: Sequence[Source],
    *,
    subset: str = "",
    system: str = "",
    convert_newlines: bool = False,
    update_tags: bool = False,
    skip_unknown: bool = False,
    dry_run: bool = False,
) -> list[Outcome]:
    outcomes, problems = [], []
    for source in instances:
        try:
            outcomes.append(
                import_instances(
                    source, dataset_name, subset=subset, convert_newlines=convert_newlines, update_tags=update_tags
                )
            )
        except Refused as refusal:
            problems += refusal.problems
    if problems:
        raise Refused(problems)
    if responses:
        outcomes.append(import_responses(responses, dataset_name, system=system, skip_unknown=skip_unknown))
    for outcome in outcomes:
        outcome.dry_run = dry_run
    transaction.set_rollback(dry_run)
    return outcomes
