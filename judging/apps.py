from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "judging"

    def ready(self) -> None:
        from judging.checks import fixing  # noqa: F401
        from judging.runs import log  # noqa: F401
