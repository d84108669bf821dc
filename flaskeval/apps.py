from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class SiteConfig(AppConfig):
    name = "flaskeval"

    def ready(self) -> None:
        # Not loaded by the package itself, which stays free of imports so that flaskeval.agreement loads alone.
        import_module("flaskeval.celery")
        import_module("flaskeval.deployment.checks")
        post_migrate.connect(_install_rubrics, sender=apps.get_app_config("metadata"))


def _install_rubrics(**_: Any) -> None:
    from metadata.rubrics import install_builtin_rubrics

    install_builtin_rubrics()
