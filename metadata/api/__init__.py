"""The API for datasets, their instances, imports and rubrics."""

from metadata.api import datasets, imports, instances, rubrics, splits

urlpatterns = [
    pattern for module in (datasets, instances, imports, rubrics, splits) for pattern in module.routes.urlpatterns
]
