from django.urls import include, path

from judging.views import subquestions as views

urlpatterns = [
    path("api/v1/", include("judging.api.subquestions")),
    path("api/v1/", include("metadata.subquestions.api")),
    path("datasets/<str:name>/subquestions/", views.subquestions_page, name="subquestions"),
    path("datasets/<str:name>/subquestions/<int:pk>/", views.save_card, name="subquestions_save"),
    path("datasets/<str:name>/subquestions/upload/", views.upload, name="subquestions_upload"),
    path("datasets/<str:name>/subquestions.<slug:file_format>", views.table, name="subquestions_table"),
]
