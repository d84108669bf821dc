"""Every route of the schema, as each kind of user. A new route is swept without being listed here."""

import re

from django.db import transaction

from annotation.labeling.work import flag_instance
from flaskeval.accounts.invitations.personal import invite
from flaskeval.accounts.users import add_user
from flaskeval.api.reference import api_schema
from judging.judges import Order, start_judge
from tests import cast

REFUSED = (403, 404)


def operations():
    for address, methods in api_schema()["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), address.removeprefix("/api/v1/"), operation


def filled(address, things):
    """Each parameter is the thing that the word before it names. Returns whether all of them exist, too."""
    words = re.findall(r"([\w-]+)/\{\w+\}", address)
    address = re.sub(r"([\w-]+)/\{\w+\}", lambda found: f"{found[1]}/{things.get(found[1], 1)}", address)
    return re.sub(r"\{\w+\}", "1", address), set(words) <= set(things) and "{" not in address


def make_things(study, owner, labeler):
    [assignment] = cast.label(study, labeler)
    flag_instance(assignment, {"reason": "Cut off."})
    run = start_judge(study, Order("model")).run
    return {
        "studies": study.name,
        "datasets": study.dataset.name,
        "assignments": assignment.pk,
        "flags": assignment.pk,
        "labelers": assignment.rater_id,
        "items": assignment.draw.item_id,
        "invitations": invite(study, "guest")[0].invitation.pk,
        "researchers": owner.username,
        "users": labeler.pk,
        "runs": run.pk,
        "calls": run.calls.first().pk,
        "checks": "rouge-l",
    }


def test_each_route_lets_in_only_those_whom_its_page_does(study, admin, owner, outsider, labelers, api_of, standin):
    things = make_things(study, owner, labelers[0])
    people = {"admin": admin, "owner": owner, "outsider": outsider, "labeler": labelers[0], "anonymous": None}
    callers = {role: api_of(user) for role, user in (people | {"stranger": add_user("stranger", "labeler")}).items()}
    wrong, swept = [], 0
    for method, template, operation in operations():
        address, exists = filled(template, things)
        exists &= not (method == "GET" and template.endswith("/seal/"))  # The study has none.
        if template.startswith("me/"):
            let_in, kept_out = set(callers) - {"anonymous"}, set()
        elif operation["tags"] == ["Labeling"]:
            let_in, kept_out = {"labeler"}, {"admin", "owner", "outsider", "stranger"}
        elif template.startswith("users/"):
            let_in, kept_out = {"admin"}, {"owner", "outsider", "labeler", "stranger"}
        elif template.startswith(("studies/{", "runs/{")):
            let_in, kept_out = {"admin", "owner"}, {"outsider", "labeler", "stranger"}
        else:
            let_in, kept_out = {"admin"}, {"labeler", "stranger"}
        for role in (*(let_in if exists else ()), *kept_out, "anonymous"):
            with transaction.atomic():
                response = callers[role].send(f"{method} {address}", None if method == "GET" else {})
                transaction.set_rollback(True)
            status, swept = response.status_code, swept + 1
            if role == "anonymous":
                is_right = status == 401
            else:
                is_right = status in REFUSED if role in kept_out else status not in (401, *REFUSED)
            if not is_right or (status >= 400 and set(response.json()) != {"detail", "problems"}):
                wrong.append((role, method, address, status))
    assert not wrong
    assert swept > 400


def test_lists_hold_nothing_of_another_study(study, owner, outsider, labelers, api_of, standin):
    things, theirs = make_things(study, owner, labelers[0]), cast.make_study("theirs", researchers=[outsider])
    api = api_of(outsider)
    assert [row["name"] for row in api("GET studies/")["results"]] == [theirs.name]
    assert api("GET runs/")["count"] == 0
    for address in ("items/{items}/", "panel/labelers/{labelers}/"):
        api(f"GET studies/theirs/{address.format(**things)}", status=404)
    api(f"PUT studies/theirs/panel/flags/{things['flags']}/", {"handled": True}, 404)
    api(f"DELETE me/tokens/{api_of(owner)('GET me/tokens/')['results'][0]['id']}/", status=404)


def test_a_labeler_is_told_no_system(study, owner, labelers, api_of, standin):
    things, api = make_things(study, owner, labelers[0]), api_of(labelers[0])
    told = [api.send(f"GET {filled(address, things)[0]}").content for _, address, _ in operations()]
    assert b"Reply 1 to" in b"".join(told)
    assert b"secret-" not in b"".join(told)
