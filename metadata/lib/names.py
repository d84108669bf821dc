"""Names of datasets, studies and the like: which are allowed, how they sort, and how one is found or taken."""

import re
import unicodedata
from typing import Any, TypeVar

from django.db import connection, models

from metadata.lib.errors import Problem, Refused
from metadata.lib.wording import suggestion

_NAME = re.compile(r"\w[\w .+-]{0,99}")
Named = TypeVar("Named", bound=models.Model)


def check_name(name: str, what: str) -> str:
    if _is_name(name):
        return name
    hint = "Use up to 100 letters, digits, spaces and . _ + -, starting with a letter or digit."
    if _is_name(composed := unicodedata.normalize("NFC", name)):
        hint = f"Its accents are apart from their letters, so typing it would not find it. Use '{composed}'."
    raise Refused(Problem(f"'{name}' cannot name a {what}.", hint))


def _is_name(name: str) -> bool:
    if unicodedata.is_normalized("NFC", name):  # Scripts such as Devanagari and Thai write vowels as marks.
        name = name[:1] + "".join("_" if unicodedata.category(each) in ("Mn", "Mc") else each for each in name[1:])
    return bool(_NAME.fullmatch(name)) and name == name.strip()


class NameField(models.TextField):
    """Sorts by code point, as Python does, so that a server's language cannot reorder a report or a file."""

    def db_parameters(self, connection: Any) -> Any:
        return super().db_parameters(connection) | ({"collation": "C"} if connection.vendor == "postgresql" else {})


def named(rows: models.QuerySet[Named], name: str, noun: str, field: str = "name") -> Named:
    known = set(rows.values_list(field, flat=True))
    if name not in known:
        raise Refused(Problem(f"There is no {noun} '{name}'.", suggestion(name, known)))
    return rows.get(**{field: name})


def lock_names(model: type[models.Model]) -> None:
    """Inside a transaction, makes those who look for a free name take turns, though there is no row to lock yet.

    On SQLite the transaction itself does.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [model._meta.db_table])
