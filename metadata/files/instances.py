"""The instances table, in our columns and both FLASK spellings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from metadata.files import cells
from metadata.files.columns import OTHER_IDS, Column, quoted
from metadata.files.layouts import chat
from metadata.files.layouts.label_studio import label_studio
from metadata.files.skills import SkillNames
from metadata.files.source import Source
from metadata.files.table import Parser, Table


class InstanceRow(NamedTuple):
    line: int
    key: str
    instruction: str
    reference: str
    context: str
    skills: tuple[str, ...]
    domains: tuple[str, ...]
    difficulty: int | None
    task: str
    subsets: tuple[str, ...]
    sensitive: bool | None


@dataclass(frozen=True)
class InstanceFile:
    rows: list[InstanceRow]
    notes: list[str]
    columns: set[str]


# In the order of InstanceRow's fields.
COLUMNS = (
    Column("id", ("idx", "question_id", "instance", "instance_id", *OTHER_IDS), required=True),
    Column("instruction", ("text", "prompt", "question", "query", *chat.HEADINGS, "input"), required=True),
    Column("reference", ("answer", "reference_answer", "gold", "gold_answer", "ground_truth", "expected", "target")),
    Column("context", ("input", "passage")),
    Column("skills", ("skill", "metrics", "skillset")),
    Column("domains", ("domain", "domain_labeled")),
    Column("difficulty", ("difficulty_labeled", "difficulty_level")),
    Column("task"),
    Column("subsets", ("subset",)),
    Column("sensitive"),
)
LAYOUTS = (label_studio, chat.chat_instances)


def read_instances(source: Source, known_skills: Iterable[str]) -> InstanceFile:
    table = Table(source, COLUMNS, LAYOUTS)
    texts: list[Parser] = [table.required_name, cells.required_text, cells.text, cells.text]
    tags: list[Parser] = [cells.domains, cells.difficulty, cells.name, cells.names, cells.truth]
    parsers = [*texts, SkillNames(known_skills).parse, *tags]
    rows: dict[str, InstanceRow] = {}
    for line, row_cells in table.rows:
        if values := table.parse(line, row_cells, parsers):
            row = InstanceRow(line, *values)
            earlier = rows.setdefault(row.key, row)
            if earlier[1:] != row[1:]:
                message = f"The id {quoted(row.key)} is also on line {earlier.line}, with other content."
                table.complain(line, "id", message, "Give each instance its own id.")
    return InstanceFile(list(rows.values()), table.finish(len(rows), "instances"), table.found)
