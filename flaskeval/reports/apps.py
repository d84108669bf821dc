from django.apps import AppConfig


class ReportsConfig(AppConfig):
    name = "flaskeval.reports"
    label = "reports"
