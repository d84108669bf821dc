from judging.api import generating, judges, runs, tags
from judging.checks import api as checks

urlpatterns = [
    *judges.routes.urlpatterns,
    *checks.routes.urlpatterns,
    *runs.routes.urlpatterns,
    *tags.routes.urlpatterns,
    *generating.routes.urlpatterns,
]
