from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "judging"

    def ready(self) -> None:
        from judging import run_log  # noqa: F401
        from judging.checks import fixing  # noqa: F401
