from django import template
from django.db.models import QuerySet

from annotation.models import Score
from judging.models import Call
from judging.prices import money

register = template.Library()
register.filter("money", money)


@register.simple_tag
def scores_of(call: Call) -> QuerySet[Score]:
    scores = Score.objects.filter(rater__judge__run=call.run_id, response=call.response_id, run=call.repeat)
    return scores.select_related("criterion__skill").order_by("criterion")
