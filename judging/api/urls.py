from judging.api import generating, judges, runs

urlpatterns = [*judges.routes.urlpatterns, *runs.routes.urlpatterns, *generating.routes.urlpatterns]
