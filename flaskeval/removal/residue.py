"""What a database's files keep of rows that are gone."""

from django.db import DatabaseError, connection


def clear_residue() -> str:
    """Rewrites SQLite's file and empties its write-ahead log. Returns what is left to do, if anything."""
    if connection.vendor != "sqlite":
        return "PostgreSQL keeps old rows in its files until `VACUUM FULL`, and in any archived WAL."
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            why = "it is being read" if cursor.fetchone()[0] else ""
    except DatabaseError as error:
        why = str(error)
    return why and f"The database's file may keep traces ({why}): run `flaskeval erase --traces` later."
