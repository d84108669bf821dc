from judging.api import generating, judges, rubrics, runs, tags
from judging.checks import api as checks

urlpatterns = [
    *judges.routes.urlpatterns,
    *checks.routes.urlpatterns,
    *rubrics.routes.urlpatterns,
    *runs.routes.urlpatterns,
    *tags.routes.urlpatterns,
    *generating.routes.urlpatterns,
]
