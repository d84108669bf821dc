import json

import pytest
from django.test import Client

from flaskeval.accounts.users import issue_token
from tests.judging.conftest import standin  # noqa: F401


@pytest.fixture
def api_of(db):
    """`api_of(user)("POST studies/", body, 201)` checks the status and gives the JSON. No user is anonymous."""

    def calling_as(user):
        headers = {"Authorization": f"Bearer {issue_token(user)}"} if user else {}
        client = Client(enforce_csrf_checks=True, headers=headers)

        def send(request, body=None):
            method, address = request.split(" ", 1)
            content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
            return client.generic(method, f"/api/v1/{address}", content, "application/json")

        def call(request, body=None, status=None):
            response = send(request, body)
            assert response.status_code in ([status] if status else range(200, 300)), (request, response.content)
            return response.json() if response.content else None

        call.send, call.client = send, client
        return call

    return calling_as
