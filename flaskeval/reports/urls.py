from django.urls import path

from flaskeval.reports import views

urlpatterns = [
    path("studies/<str:name>/report/", views.report_page, name="report"),
    path("studies/<str:name>/report/<slug:format_name>/", views.report_download, name="report-download"),
]
