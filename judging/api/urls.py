from judging.api import checks, generating, judges, rubrics, runs, subquestions, tags

urlpatterns = [
    *judges.routes.urlpatterns,
    *checks.routes.urlpatterns,
    *rubrics.routes.urlpatterns,
    *runs.routes.urlpatterns,
    *tags.routes.urlpatterns,
    *subquestions.routes.urlpatterns,
    *generating.routes.urlpatterns,
]
