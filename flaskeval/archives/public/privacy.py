"""Takes the people of a study out of text that its researchers wrote."""

import re

from annotation.models import Study
from flaskeval.reports.studies.building import pseudonyms_in
from judging.judges.sealing import seal_of

WITHHELD = "[withheld]"
_EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"


class Scrubber:
    def __init__(self, study: Study) -> None:
        self.pseudonyms = pseudonyms_in(study)
        known = {*study.researchers.values_list("username", flat=True), study.panel.completion_code}
        for row in study.raters.filter(kind="human").values_list("name", "participant_id", "user__username"):
            known.update(filter(None, row))
        if seal := seal_of(study):
            known |= {seal.sealed_by, seal.chosen_by}
        # As in the report: "a" or "12" identifies nobody in a sentence, and replacing it would garble the sentence.
        telling = (name for name in known if len(name) > (4 if name.isdigit() else 2))
        words = "|".join(map(re.escape, sorted(telling, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"{_EMAIL}|(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)

    def __call__(self, text: str) -> str:
        # Not the pseudonym: the sentence around it may say who that is.
        return self._pattern.sub(WITHHELD, text)
