from annotation.api import labelers, labeling, panel, preferences, review, sample, scores, studies

urlpatterns = [
    pattern
    for module in (labeling, studies, panel, labelers, sample, scores, preferences, review)
    for pattern in module.routes.urlpatterns
]
