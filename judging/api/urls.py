from judging.api import judges, runs

urlpatterns = [*judges.routes.urlpatterns, *runs.routes.urlpatterns]
