from typing import cast

from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import study_for_researcher
from flaskeval.cards.building import card_of
from flaskeval.cards.formats import card_data
from metadata.support.access import User


@api_view(["GET"])
def study_card(request: Request, name: str) -> Response:
    return Response(card_data(card_of(study_for_researcher(cast(User, request.user), name))))


urlpatterns = [path("studies/<str:name>/card/", study_card, name="api-card")]
