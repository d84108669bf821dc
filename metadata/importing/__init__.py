"""Stores instances and responses from files. Each import is all or nothing, and a repeat changes nothing."""

from metadata.importing.instances import import_instances
from metadata.importing.outcome import Outcome
from metadata.importing.responses import import_responses
from metadata.importing.together import import_files

__all__ = ["Outcome", "import_files", "import_instances", "import_responses"]
