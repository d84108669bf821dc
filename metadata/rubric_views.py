"""Pages for reading rubrics."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from metadata.models import Rubric
from metadata.support.access import researchers_only


@researchers_only
def rubric_list(request: HttpRequest) -> HttpResponse:
    rubrics = Rubric.objects.annotate(skill_count=Count("skills")).order_by("name", "-version")
    return render(request, "metadata/rubrics.html", {"rubrics": rubrics})


@researchers_only
def rubric_page(request: HttpRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    abilities: dict[str, list[dict[str, object]]] = {}
    for skill in rubric.skills.all():
        levels = list(zip(rubric.scale, skill.levels, strict=True))
        abilities.setdefault(skill.ability, []).append({"skill": skill, "levels": levels})
    versions = list(Rubric.objects.filter(name=rubric.name).order_by("-version"))
    context = {"rubric": rubric, "abilities": list(abilities.items()), "versions": versions, "latest": versions[0]}
    return render(request, "metadata/rubric.html", context)


urlpatterns = [
    path("rubrics/", rubric_list, name="rubrics"),
    path("rubrics/<int:pk>/", rubric_page, name="rubric"),
]
