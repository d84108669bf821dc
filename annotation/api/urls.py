from annotation.api import labelers, labeling, panel, review, sample, scores, studies

urlpatterns = [
    pattern
    for module in (labeling, studies, panel, labelers, sample, scores, review)
    for pattern in module.routes.urlpatterns
]
