from django.urls import path

from metadata import details, views

urlpatterns = [
    path("datasets/", views.dataset_list, name="datasets"),
    # No dataset's name starts with a hyphen.
    path("datasets/-/upload/", views.upload, name="upload"),
    path("datasets/<str:name>/", views.dataset_page, name="dataset"),
    path("datasets/<str:name>/details/", details.details_page, name="dataset_details"),
    path("datasets/<str:name>/instances.<slug:file_format>", views.instance_download, name="instance_download"),
    path("datasets/<str:name>/instances/<int:pk>/", views.instance_page, name="instance"),
]
