from judging.api import checks, generating, judges, rubrics, runs, tags

urlpatterns = [
    *judges.routes.urlpatterns,
    *checks.routes.urlpatterns,
    *rubrics.routes.urlpatterns,
    *runs.routes.urlpatterns,
    *tags.routes.urlpatterns,
    *generating.routes.urlpatterns,
]
