"""Makes things happen at the same moment."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection


def all_at_once(work, subjects):
    """What `work` returns for each subject, each on a thread and a database connection of its own."""
    start = Barrier(len(subjects))

    def run(subject):
        start.wait()
        try:
            return work(subject)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(subjects)) as pool:
        return list(pool.map(run, subjects))


def at_once(*actions):
    return all_at_once(lambda action: action(), actions)
