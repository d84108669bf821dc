"""Reading rubrics."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import serializers

from metadata.api.access import check_may_read
from metadata.models import Rubric, Skill
from metadata.support.api import ApiRequest, Paging, Routes

routes = Routes("Rubrics")


class RubricFilters(Paging):
    name = serializers.CharField(required=False)


class RubricOut(serializers.ModelSerializer):
    class Meta:
        model = Rubric
        fields = ["id", "name", "version", "description", "lowest", "highest", "built_in", "created_at"]


class RubricSkill(serializers.ModelSerializer):
    levels = serializers.ListField(child=serializers.CharField(), help_text="One for each score, lowest first.")

    class Meta:
        model = Skill
        fields = ["name", "ability", "question", "levels"]


class RubricInFull(RubricOut):
    skills = RubricSkill(many=True)

    class Meta(RubricOut.Meta):
        fields = [*RubricOut.Meta.fields, "skills"]


@routes.get("rubrics/", query=RubricFilters, gives=RubricOut, paged=True)
def list_rubrics(request: ApiRequest) -> QuerySet[Rubric]:
    """List every version of every rubric, the latest first."""
    check_may_read(request.user)
    name = request.asked.get("name")
    return Rubric.objects.filter(name=name) if name else Rubric.objects.all()


@routes.get("rubrics/<int:pk>/", gives=RubricInFull)
def show_rubric(request: ApiRequest, pk: int) -> Rubric:
    """Show one version of a rubric, with its skills."""
    check_may_read(request.user)
    return get_object_or_404(Rubric, pk=pk)
