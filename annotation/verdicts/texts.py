"""What ties an exported verdict to the text and the skill's wording that it was given for."""

from collections.abc import Iterable, Iterator
from functools import cache

from annotation.models import Criterion, Study
from annotation.responses import outdated_keys
from annotation.reuse.keys import text_keys, wording_key
from annotation.verdicts.attributes import RowOn
from metadata.lib.sql import batched
from metadata.models import Response

EARLIER = " (earlier text)"
WORDING = "w"
AT_ONCE = 2_000
MOST_REMEMBERED = 50_000  # Responses, so that an export's memory does not grow with the study.


def tied_to_texts(study: Study, rows: Iterable[RowOn]) -> Iterator[RowOn]:
    """Each row gets its `text_hash`, and a mark on its id if the dataset's exports have other text under that.

    All of an instance's rows are marked, so that the file still gives the study's figures.
    """
    outdated, hashes = outdated_keys(study), TextHashes(study)
    for chunk in batched(rows, AT_ONCE):
        hashes.make_room()
        hashes.read(pk for _, responses in chunk for pk in responses)
        for row, responses in chunk:
            row["instance"] += EARLIER * (row["instance"] in outdated)
            row["text_hash"] = f"{hashes.of(*responses)}-{hashes.of_wording(row['skill'], row['subquestion'])}"
        yield from chunk


class TextHashes:
    """Of responses, each with its instance's text, and of the study's skills. A text is read once."""

    def __init__(self, study: Study) -> None:
        skills = {skill.name: skill for skill in study.rubric.skills.all()}
        self.of_wording = cache(
            lambda name, subquestion: WORDING + wording_key(Criterion(skill=skills[name], subquestion=subquestion))[:6]
        )
        self._known: dict[int, str] = {}

    def read(self, responses: Iterable[int]) -> None:
        for batch in batched(set(responses) - self._known.keys(), AT_ONCE):
            for pk, key in text_keys(Response.objects.filter(pk__in=batch)).items():
                # The letter keeps a spreadsheet from taking it for a number.
                self._known[pk] = "t" + key[:10]

    def make_room(self) -> None:
        if len(self._known) > MOST_REMEMBERED:
            self._known.clear()

    def of(self, *responses: int) -> str:
        return "-".join(self._known[pk] for pk in responses)
