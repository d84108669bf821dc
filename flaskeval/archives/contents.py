"""What travels in a study's archive, in the order in which it is stored.

Every model and field of our apps is either here or left out with a reason; a test holds that. A field may be added
within a version of the format if it has a default, and so may a table: older archives simply lack them.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from django.db.models import F

from annotation.assignments.forms import FORMS
from annotation.models import (
    Assignment,
    Criterion,
    EarlierGuidelines,
    EarlierPreference,
    EarlierScore,
    FailureTag,
    GoldPreference,
    GoldScore,
    Item,
    Mark,
    Pair,
    Panel,
    Preference,
    Rater,
    Round,
    SampledItem,
    Score,
    Study,
    StudyResponse,
)
from flaskeval.archives.fields import Row, TableSpec, Translate, fits, ids_of, is_name
from flaskeval.cards.models import CardText
from flaskeval.reports.data.records import FIGURES
from flaskeval.reports.data.study.blindness import sighted_labelers
from flaskeval.reports.models import FrozenFile, FrozenReport, ReportSettings, SightedLabeler
from judging.checks import CHECKS
from judging.judges.protocols import Protocol
from judging.models import (
    Alignment,
    AlignmentLabel,
    Call,
    CandidateScore,
    CheckJudge,
    Judge,
    Jury,
    Lineage,
    OrderVerdict,
    Rewrite,
    Run,
    Seal,
    SplitPart,
    StyleScore,
    StyleTest,
    TagVerdict,
    Transcript,
)
from judging.runs.jobs import JOBS
from judging.runs.scope import RunScope
from metadata.conversations.messages import last_said, stored
from metadata.files.attributes import are_attributes
from metadata.files.expectations import are_expectations
from metadata.files.messages import are_messages, are_tools
from metadata.files.origins import are_origins
from metadata.files.passages import are_passages
from metadata.lib.vocabulary import DIFFICULTIES
from metadata.models import Dataset, Instance, Response, Rubric, Skill, System

ACCOUNT = "Accounts belong to an installation."
SECRET = "It lets someone in, or gets them paid."
ENDPOINT = "Endpoints are the operator's."
WORKER = "It is a worker's passing state."

LEFT_OUT = {
    "accounts.User": ACCOUNT,
    "accounts.User_groups": ACCOUNT,
    "accounts.User_user_permissions": ACCOUNT,
    "accounts.Identity": ACCOUNT,
    "accounts.ApiToken": SECRET,
    "accounts.SignInLink": SECRET,
    "accounts.KeptAnswer": SECRET,
    "accounts.PasswordTry": ACCOUNT,
    "invitations.Invitation": SECRET,
    "invitations.CrowdLink": SECRET,
    "mail.Mail": ACCOUNT,
    "annotation.Study_researchers": ACCOUNT,
    "metadata.Dataset_owners": ACCOUNT,
    "metadata.Job": WORKER,
    "metadata.HiddenRows": "They belong to an import that is under way.",
    "metadata.WebhookMessage": "The receiver is the operator's.",
    "annotation.ListedVerdict": "Cursors belong to an installation.",
    "metadata.Event": "The activity log is the installation's, and names its accounts.",
    "metadata.Subquestion": "The study's criteria hold those that it uses.",
    "judging.Generation": "A dataset's runs are no study's. The system's settings record what it did.",
    "judging.TagSettings": "It belongs to a dataset's run. The instances record what came of it.",
    "judging.EndpointUsage": ENDPOINT,
    "judging.Batch": "It names files and jobs in an account at the endpoint.",
}

# No endpoint has this address, so no worker takes the run until someone moves it to theirs.
ELSEWHERE = "another installation"
PAUSED_BY_ARCHIVE = "It came in an archive. To go on with it here, give its command again with --endpoint-moved."


def _paused(run: Row) -> Row:
    if run.get("state", Run.State.RUNNING) == Run.State.RUNNING:
        return run | {"state": Run.State.PAUSED.value, "pause_reason": PAUSED_BY_ARCHIVE}
    return run


def _not_in_flight(call: Row) -> Row:
    return call | {"state": Call.State.QUEUED.value} if call.get("state") == Call.State.IN_FLIGHT else call


def _draft(draft: Row, translate: Translate) -> Row:
    return draft | {
        form.rows: [each | {"skill": str(translate(Criterion, int(each["skill"])))} for each in draft[form.rows]]
        for form in FORMS
        if form.rows in draft
    }


def _is_draft(draft: Any) -> bool:
    skill = {"skill": lambda key: fits(key, str) and key.isdecimal() and len(key) < 19}
    shapes = {form.rows: [{form.about: int} | skill] for form in FORMS if fits(draft, dict) and form.rows in draft}
    marks = [{"response": int, "tag": str, "step": (int, None), "passage": str}]
    return draft == {} or (len(shapes) == 1 and fits(draft, shapes) and fits(draft.get("marks", []), marks))


def _settings_of(kind: Any) -> Callable[[Any], bool]:
    """Some of a dataclass's fields, each of the type of its default. A default of None stands for a count."""
    shapes = {each.name: (int, None) if each.default is None else type(each.default) for each in fields(kind)}
    return lambda given: fits(given, dict) and all(k in shapes and fits(v, shapes[k]) for k, v in given.items())


def _is_parameters(given: Any) -> bool:
    return fits(given, dict) and fits(given.get("temperature", 0), (int, float))


def _is_asked(written: str) -> bool:
    return are_messages(written) and bool(last_said("user", stored(written)))


def _is_pair(given: Any) -> bool:
    return fits(given, [str]) and len(given) == 2


def _is_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


_EXAMPLE = dict.fromkeys(("key", "instruction", "context", "reference", "response"), str) | {"scores": {str: str}}


def _is_example(given: Any) -> bool:
    if not fits(given, _EXAMPLE) or not fits(given.get("passages", ""), str):
        return False
    if "asked" not in given:
        return "tools" not in given
    has_messages = all(are_messages(json.dumps(given.get(side))) for side in ("asked", "answered"))
    return has_messages and fits(given.get("tools"), (None, lambda tools: fits(tools, str) and are_tools(tools)))


def is_fit(given: Any) -> bool:
    """A jury's, with a number for everything that scoring looks up."""
    numbers, tables = {str: (int, float)}, ("means", "covariances")
    shape = {"weights": numbers, "offsets": numbers, "scales": {str: [(int, float)]}, "own_scale": [str]}
    shape |= {name: {str: numbers} for name in tables}
    if not fits(given, shape) or given.keys() != shape.keys() or not given["weights"]:
        return False
    by_judge = [*(given[name] for name in tables), *given["covariances"].values()]
    has_ends = {len(ends) for ends in given["scales"].values()} == {2}
    return has_ends and all(each.keys() == given["weights"].keys() for each in by_judge)


# An exported judge has these too.
PROTOCOL, EXAMPLES = _settings_of(Protocol), [_is_example]
RECORD = {
    **dict.fromkeys(("study", "judge", "verdict"), str),
    **dict.fromkeys(("instances", "left_out"), int),
    **dict.fromkeys(FIGURES, dict.fromkeys(("value", "low", "high"), (int, float, None))),
    "labelers": lambda given: fits(given, (int, float)) and given >= 1,
    "noise": (int, float, None),
    **dict.fromkeys(("in_points", "simulated"), bool),
    "measured_on": [str],
}
ANCESTOR = dict.fromkeys(("name", "study", "version", "relation"), str) | {"generation": int}

# fmt: off
TABLES = (
    TableSpec("rubric", Rubric, "studies",
        "name version description lowest highest has_one_scale needs_context built_in created_at",
        is_single=True, identity="name version", may_differ="built_in created_at", shapes={"name": is_name}),
    TableSpec("skills", Skill, "rubric__studies", "rubric position name ability question levels lowest",
        when_missing={"lowest": lambda skill: Rubric._base_manager.get(pk=skill["rubric_id"]).lowest},
        identity="rubric name", shapes={"levels": [str]}),
    TableSpec("dataset", Dataset, "studies", "name description source licence canary created_at",
        is_single=True, identity="name", may_differ="created_at", shapes={"name": is_name},
        stays={"is_shared": ACCOUNT}),
    TableSpec("instances", Instance, "dataset__studies",
        "dataset key position instruction reference context skills domains difficulty task subsets sensitive "
        "expects split dated quarantine_reason origins superseded_at attributes messages tools",
        identity="dataset key superseded_at", may_differ="dated quarantine_reason origins position",
        adds_to="attributes",
        shapes={"origins": are_origins, "expects": are_expectations, "attributes": are_attributes,
            "messages": _is_asked, "tools": are_tools,
            "skills": [str], "domains": [str], "subsets": [str], "difficulty": DIFFICULTIES.__contains__}),
    TableSpec("systems", System, "studies", "dataset name version training_cutoff settings",
        identity="dataset name", shapes={"settings": dict}),
    TableSpec("responses", Response, "system__studies",
        "instance system sample superseded_at text attributes messages context",
        identity="system instance sample superseded_at", adds_to="attributes",
        shapes={"attributes": are_attributes, "messages": are_messages, "context": are_passages}),

    TableSpec("study", Study, "pk", "name dataset rubric asks unit pairs_per_instance seed secret withdrawals "
        "judges_deleted made_like created_at takes_new_systems scope updates has_samples",
        is_single=True, shapes={"name": is_name, "scope": {"split": str, "subset": str},
            "updates": [{"at": float, "systems": [str], "pool": int}]}),
    TableSpec("study_systems", Study.systems.through, "study", "study system"),
    TableSpec("items", Item, "study", "study instance position quarantine_reason retired joined"),
    TableSpec("study_responses", StudyResponse, "item__study", "item response joined retired same_as"),
    TableSpec("criteria", Criterion, "item__study", "item skill subquestion turn"),
    TableSpec("pairs", Pair, "item__study",
        "item response_a response_b is_sampled joined retired is_served only_serves"),
    TableSpec("panel", Panel, "study",
        "study state labelers_per_instance claim_minutes is_dealt cap asks_metadata masked_terms unmasked_terms "
        "guidelines guidelines_version consent background_questions hourly_rate pass_mark tolerance check_every "
        "has_failure_tags overlap",
        is_single=True, stays={"completion_code": SECRET}, renamed={"is_dealt": "is_preassigned"},
        shapes={"masked_terms": [str], "unmasked_terms": [str], "background_questions": [str],
            "overlap": lambda share: 0 <= share <= 1}),
    TableSpec("earlier_guidelines", EarlierGuidelines, "study", "study version text"),
    TableSpec("rounds", Round, "study",
        "study number name purpose guidelines guidelines_version revised_midway is_open is_random topped_up_skill "
        "before_launch is_catch_up shows_joined"),
    TableSpec("round_systems", Round.systems.through, "round__study", "round system"),
    TableSpec("draws", SampledItem, "round__study",
        "round item position criterion_ids turn is_settled retired is_single",
        renamed={"is_settled": "is_complete"},
        shapes={"criterion_ids": [int]}, inner_ids={"criterion_ids": ids_of(Criterion)}),
    TableSpec("raters", Rater, "study",
        "study name kind on_panel imported simulated own_scale is_jury excluded_reason participant_id domains "
        "avoids_sensitive guidelines_read consented_at background passed_calibration calibration_waived erased",
        stays={"user": ACCOUNT, "earned_code_at": SECRET, "bookmarks": "They only shorten a search.",
            "original": "It is a row of another study."},
        shapes={"domains": [str], "background": {str: str}}),
    TableSpec("sighted_labelers", SightedLabeler, lambda study: sighted_labelers(study).annotate(rater_id=F("pk")),
        "rater"),
    TableSpec("assignments", Assignment, "rater__study",
        "draw rater slot state response_ids draft edition claimed_at expires_at submitted_at seconds comment "
        "domain_is_right difficulty skip_reason flag flag_is_handled unmasked_terms",
          renamed={"draw": "sampled"},
        shapes={"response_ids": [int], "unmasked_terms": [str],
            "draft": _is_draft, "difficulty": DIFFICULTIES.__contains__},
        inner_ids={"response_ids": ids_of(Response), "draft": _draft}),
    TableSpec("scores", Score, "rater__study",
        "rater criterion response run value assignment comment seconds chance unreadable lost_slot created_at "
        "carried_from guidelines_version"),
    TableSpec("earlier_scores", EarlierScore, "score__rater__study", "score value replaced_at guidelines_version"),
    TableSpec("known_scores", GoldScore, "criterion__item__study", "criterion response value reason set_at",
        stays={"set_by": ACCOUNT}),
    TableSpec("preferences", Preference, "rater__study",
        "rater criterion pair run winner when_a_first when_b_first assignment comment seconds lost_slot created_at "
        "carried_from guidelines_version"),
    TableSpec("earlier_preferences", EarlierPreference, "preference__rater__study",
        "preference winner replaced_at guidelines_version"),
    TableSpec("known_preferences", GoldPreference, "criterion__item__study", "criterion pair winner reason set_at",
        stays={"set_by": ACCOUNT}),
    TableSpec("failure_tags", FailureTag, "study", "study name description is_listed former_names",
        shapes={"former_names": [str]}),
    TableSpec("marks", Mark, "rater__study",
        "rater assignment item response turn tag given_as step before passage after"),

    TableSpec("runs", Run, "study",
        "job title dataset study model parameters adaptations answered_by new_model reader_version concurrency "
        "requests_per_minute input_price output_price spending_cap batch state pause_reason prompt_tokens "
        "completion_tokens assumed_prompt_tokens assumed_completion_tokens batch_prompt_tokens "
        "batch_completion_tokens cache_write_tokens longest_reply created_at resumed_at finished_at is_behind",
        stays={"endpoint address": ENDPOINT, "wait_until next_request_at faults_in_a_row worker_seen_at": WORKER,
            "next_steps": WORKER},
        private="adaptations pause_reason", at_rest=_paused, on_arrival={"address": ELSEWHERE},
        shapes={"job": JOBS.__contains__, "parameters": _is_parameters, "adaptations": [str], "answered_by": [str]}),
    TableSpec("calls", Call, "run__study",
        "run instance item response pair repeat turn candidate state attempts waits outcome detail answered_by "
        "prompt_tokens completion_tokens seconds finished_at",
        stays={"next_attempt_at claim_token lease_until reserved_prompt_tokens reserved_completion_tokens": WORKER,
            "max_tokens": WORKER},
        private="detail", at_rest=_not_in_flight),
    TableSpec("transcripts", Transcript, "call__run__study", "call messages parameters reply",
        stays={"tool_calls": "A judge is offered no tools."},
        shapes={"messages": [{"role": str, "content": str}], "parameters": dict}),
    TableSpec("judges", Judge, "rater__study",
        "rater run repeats temperature prompt_version protocol guidelines examples limit",
        shapes={"protocol": PROTOCOL, "examples": EXAMPLES, "limit": _settings_of(RunScope)}),
    TableSpec("lineages", Lineage, "rater__study", "rater origin version ancestors learned_from records",
        shapes={"ancestors": [ANCESTOR], "learned_from": [str], "records": [RECORD]}),
    TableSpec("order_verdicts", OrderVerdict, "judge__rater__study",
        "judge pair criterion repeat a_first winner reasons"),
    TableSpec("check_judges", CheckJudge, "rater__study", "rater kind version seconds",
        shapes={"kind": CHECKS.__contains__}),
    TableSpec("juries", Jury, "rater__study", "rater members fit learned_from labels_digest fitted_at is_frozen",
        shapes={"members": [str], "fit": is_fit, "learned_from": [str]}),
    TableSpec("rewrites", Rewrite, "run__study", "run response text"),
    TableSpec("style_tests", StyleTest, "run__study", "judge rewriting run"),
    TableSpec("style_scores", StyleScore, "test__run__study", "test criterion response repeat value"),
    TableSpec("tag_verdicts", TagVerdict, "run__study", "run item response turn tag applies step before passage after"),
    TableSpec("alignments", Alignment, "study",
        "run proposing study name judge parent parent_name max_calls seed split proposals candidates chosen attempt "
        "ran_out_of_calls is_done",
        shapes={"split": {str: SplitPart.values.__contains__}, "proposals": {str: str},
            "candidates": [{"guidelines": str, "examples": [_is_example]}]}),
    TableSpec("alignment_labels", AlignmentLabel, "alignment__study", "alignment part criterion response value"),
    TableSpec("candidate_scores", CandidateScore, "alignment__study",
        "alignment candidate criterion response value reasons"),
    TableSpec("seal", Seal, "study",
        "study keys percent seed sealed_at sealed_by judges_before chosen chosen_at chosen_by judges_tried "
        "scores_at_choice",
        shapes={"keys": [str]}),

    TableSpec("report_settings", ReportSettings, "study", "study anonymous_raters"),
    TableSpec("frozen_reports", FrozenReport, "study", "study name facts digest simulated frozen_at",
        stays={"frozen_by": ACCOUNT}, shapes={"name": is_name, "facts": [_is_pair]}),
    TableSpec("frozen_files", FrozenFile, "report__study", "report format label extension content_type packed",
        shapes={"format": str.isalnum, "extension": _is_header, "content_type": _is_header}),
    TableSpec("card", CardText, "study", "study answers", shapes={"answers": {str: str}}),
)
# fmt: on
