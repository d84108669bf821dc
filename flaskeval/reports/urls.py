from django.urls import path

from flaskeval.reports import ablation_page, beside_page, frozen_page, rounds_page, seal_page, views

urlpatterns = [
    path("studies/<str:name>/judges/seal/", seal_page.seal_page, name="seal"),
    path("studies/<str:name>/judges/ablations/", ablation_page.ablation_page, name="ablations"),
    path("studies/<str:name>/panel/rounds/", rounds_page.rounds_page, name="panel_rounds"),
    path("studies/<str:name>/report/", views.report_page, name="report"),
    path("studies/<str:name>/report/parts/<slug:key>/", views.report_page, name="report-part"),
    path("studies/<str:name>/report/charts/<slug:key>.<slug:extension>", views.chart_download, name="report-chart"),
    path("studies/<str:name>/report/beside/", beside_page.beside_page, name="report-beside"),
    path("studies/<str:name>/report/settings/", frozen_page.report_settings, name="report-settings"),
    path("studies/<str:name>/report/frozen/", frozen_page.frozen_page, name="report-frozen"),
    path(
        "studies/<str:name>/report/frozen/<str:frozen>/<slug:format_name>/",
        frozen_page.frozen_download,
        name="report-frozen-download",
    ),
    path("studies/<str:name>/report/<slug:format_name>/", views.report_download, name="report-download"),
]
