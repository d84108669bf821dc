from annotation.models import Criterion, Pair
from tests.cast import make_study


def test_a_comparison_is_overall_unless_told(db):
    study = make_study(asks="pairs", systems=["b", "C", "a"], instances=2)
    assert {criterion.skill.name for criterion in Criterion.objects.all()} == {"Overall"}
    names = Pair.objects.values_list("response_a__system__name", "response_b__system__name")
    assert list(names) == [("C", "a"), ("C", "b"), ("a", "b")] * 2
    assert study.compares
    by_skill = make_study("by-skill", asks="ranking", per_skill=True, instances=2)
    assert Criterion.objects.filter(item__study=by_skill).count() == 6
