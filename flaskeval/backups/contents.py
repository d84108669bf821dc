"""What a backup holds, in the words that its owner would check it by."""

from annotation.models import Preference, Score, Study
from flaskeval.accounts.models import User
from flaskeval.backups.container import Manifest
from metadata.models import Instance

NOUNS = {User: "users", Instance: "instances", Study: "studies", Score: "scores", Preference: "preferences"}


def summary(manifest: Manifest) -> str:
    return ", ".join(f"{noun}: {manifest.rows.get(model._meta.db_table, 0):,}" for model, noun in NOUNS.items())
