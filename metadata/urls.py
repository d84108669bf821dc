from django.urls import path

from metadata import details, review_page, split_views, views
from metadata.uploads import datasets, progress

urlpatterns = [
    path("datasets/", views.dataset_list, name="datasets"),
    # No dataset's name starts with a hyphen.
    path("datasets/-/upload/", datasets.upload, name="upload"),
    path("datasets/-/upload/<uuid:token>/", datasets.upload_preview, name="upload_preview"),
    path("uploads/<uuid:ticket>/progress/", progress.progress, name="upload_progress"),
    path("datasets/<str:name>/", views.dataset_page, name="dataset"),
    path("datasets/<str:name>/splits/", split_views.splits_page, name="splits"),
    path("datasets/<str:name>/task.zip", split_views.task_download, name="task_download"),
    path("datasets/<str:name>/details/", details.details_page, name="dataset_details"),
    path("datasets/<str:name>/instances.<slug:file_format>", views.instance_download, name="instance_download"),
    path("datasets/<str:name>/instances/<int:pk>/", views.instance_page, name="instance"),
    path("datasets/<str:name>/tags/review/", review_page.next_to_review, name="tag_review_next"),
    path("datasets/<str:name>/tags/review/<int:pk>/", review_page.review_page, name="tag_review"),
]
