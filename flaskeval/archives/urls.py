from django.urls import path

from flaskeval.archives import views

urlpatterns = [
    path("datasets/<name>/responses.<slug:file_format>", views.responses_download, name="response_download"),
    path("studies/-/import/", views.import_page, name="study_import"),
    path("studies/<name>/share/", views.share_page, name="share"),
    path("studies/<name>/share/<slug:form>/", views.share_download, name="share-download"),
]
