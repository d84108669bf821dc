from django.urls import include, path

from judging import rubric_preview, run_views, tag_views, views
from judging.checks.views import check
from judging.generating.views import generate

_RUN = [
    path("", run_views.run, name="run"),
    path("limits/", run_views.limits, name="run_limits"),
    path("calls/", run_views.calls, name="calls"),
    path("calls/<int:call>/", run_views.call, name="call"),
]

urlpatterns = [
    path("studies/<str:study>/judges/", views.judges, name="judges"),
    path("studies/<str:study>/judges/checks/<slug:kind>/", check, name="run_check"),
    path("studies/<str:study>/judges/runs/<int:run>/", include(_RUN)),
    path("rubrics/preview/", rubric_preview.unsaved, name="rubric_preview_unsaved"),
    path("rubrics/<int:pk>/preview/", rubric_preview.saved, name="rubric_preview"),
    path("datasets/<str:dataset>/generate/", generate, name="generate"),
    path("datasets/<str:name>/tags/", tag_views.tags, name="tags"),
    path("datasets/<str:dataset>/runs/<int:run>/", include((_RUN, "dataset"))),
]
