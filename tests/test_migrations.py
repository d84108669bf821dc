import pytest
from django.core.management import call_command


def test_the_migrations_make_the_models(db, capsys):
    try:
        call_command("makemigrations", check=True, dry_run=True)
    except SystemExit:
        pytest.fail(f"A model has changed without a migration:\n{capsys.readouterr().out}")
