import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from flaskeval.accounts import throttle
from flaskeval.accounts.models import PasswordTry
from flaskeval.accounts.users import issue_sign_in_link
from tests.cast import PASSWORD
from tests.threads import at_once

WRONG, IN, HELD_UP = 200, 302, 429
ROOM = "192.0.2.1"


def attempt(name, password="wrong", address=ROOM, client=None, **headers):
    form = {"username": name, "password": password}
    return (client or Client()).post("/accounts/login/", form, REMOTE_ADDR=address, headers=headers)


def fail(name, times, address=ROOM, client=None):
    assert [attempt(name, "wrong", address, client).status_code for _ in range(times)] == [WRONG] * times


def status(name, address=ROOM, client=None, **headers):
    return attempt(name, PASSWORD, address, client, **headers).status_code


def earlier_tries(count):
    """By others in the room."""
    fail("someone", 1)
    first = PasswordTry.objects.latest("pk")
    PasswordTry.objects.bulk_create(PasswordTry(name=n, source=first.source, is_known=False) for n in range(count - 1))


def test_five_wrong_passwords_hold_up_that_name_at_that_address_for_a_while(owner, admin):
    fail("owner", 3)
    fail("OWNER", 2)
    refused = attempt("owner", PASSWORD)
    assert refused.status_code == HELD_UP
    assert "Try again in 15 minutes" in refused.text
    assert 800 < int(refused["Retry-After"]) <= 900
    assert status("owner", x_forwarded_for="192.0.2.77") == HELD_UP
    assert (status("admin"), status("owner", "192.0.2.2")) == (IN, IN)
    assert PasswordTry.objects.count() == 5  # Refused tries do not lengthen the wait.
    PasswordTry.objects.update(at=F("at") - timedelta(minutes=15))
    assert status("owner") == IN
    assert not PasswordTry.objects.exists()


def test_an_ipv6_network_is_one_address(owner):
    for number in range(5):
        fail("owner", 1, f"2001:db8::{number}")
    assert (status("owner", "2001:db8::ffff"), status("owner", "2001:db8:1::1")) == (HELD_UP, IN)


def test_many_addresses_hold_up_a_name_but_not_its_own_browser_or_a_link(owner, admin):
    own, others = Client(), Client()
    for name, client in (("owner", own), ("admin", others)):
        assert status(name, client=client) == IN
        client.post("/accounts/logout/")
    for number in range(4):
        fail("owner", 5, f"192.0.2.{number}")
    assert status("owner", "198.51.100.1") == status("owner", "198.51.100.1", others) == HELD_UP
    assert status("owner", client=own) == IN
    assert Client().post(issue_sign_in_link(owner)).status_code == IN
    fail("owner", 5, client=own)
    assert status("owner", client=own) == HELD_UP


def test_a_busy_address_still_lets_the_room_in(labelers):
    earlier_tries(100)
    fail("labeler-1", 1)
    fail("labeler-2", 2)
    assert [status(user.username) for user in labelers] == [IN, HELD_UP, IN]


def test_an_address_that_tries_hundreds_of_names_is_stopped_but_for_known_browsers(owner, admin):
    own = Client()
    own.post(issue_sign_in_link(owner))
    earlier_tries(throttle.FOR_AN_ADDRESS)
    assert (status("admin"), status("owner", client=own), status("admin", "192.0.2.2")) == (HELD_UP, IN, IN)


def test_no_answer_says_which_names_exist(owner, admin):
    admin.is_active = False
    admin.save()

    def answers(name):
        responses = [attempt(name) for _ in range(6)]
        return [(each.status_code, re.sub(rf"\w{{64}}|\"{name}\"", "", each.text)) for each in responses]

    assert answers("owner") == answers("nobody") == answers("admin")
    assert not re.search(f"owner|nobody|{re.escape(ROOM)}", str(list(PasswordTry.objects.values("name", "source"))))


@pytest.mark.parametrize("way", ["page", "api"])
def test_an_admin_unlocks(owner, admin, client_of, way):
    fail("owner", 5)
    client = client_of(admin)
    if way == "page":
        assert "5 wrong passwords" in client.get(f"/accounts/people/{owner.pk}/").text
        client.post(f"/accounts/people/{owner.pk}/", {"action": "unlock"})
    else:
        assert client.get(f"/api/v1/users/{owner.pk}/").json()["wrong_passwords"] == 5
        client.post(f"/api/v1/users/{owner.pk}/unlock/")
    assert status("owner") == IN


def test_a_browser_that_was_left_signed_in_cannot_guess_either(owner, client_of):
    client = client_of(owner)
    for _ in range(5):
        wrong = client.put("/api/v1/me/password/", {"current": "wrong", "new": "another-secret"}, "application/json")
        assert wrong.json()["problems"][0]["field"] == "current"
    form = {"old_password": PASSWORD, "new_password1": "another-secret", "new_password2": "another-secret"}
    assert "too many wrong passwords" in client.post("/accounts/me/", form).text
    assert status("owner") == IN


def test_tries_that_are_sent_together_do_not_slip_through(transactional_db, owner):
    statuses = at_once(*[lambda: attempt("owner").status_code] * 12)
    assert set(statuses) <= {WRONG, HELD_UP}
    assert statuses.count(WRONG) == PasswordTry.objects.count() <= 5
