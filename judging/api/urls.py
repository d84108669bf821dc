from judging.api import generating, judges, runs, tags

urlpatterns = [
    *judges.routes.urlpatterns,
    *runs.routes.urlpatterns,
    *tags.routes.urlpatterns,
    *generating.routes.urlpatterns,
]
