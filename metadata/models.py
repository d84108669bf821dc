"""What is evaluated: rubrics, datasets, instances and the systems' responses."""

from functools import cached_property
from typing import ClassVar, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse

from metadata.conversations.passages import passages_text
from metadata.jobs import models as jobs  # noqa: F401
from metadata.lib import events, webhooks  # noqa: F401  They hold models, which Django must find here.
from metadata.lib.expressions import HasKeys, Indexable
from metadata.lib.hidden_rows import ParentKey, VisibleRows
from metadata.lib.hiding import Named, ShownManager
from metadata.lib.names import NameField
from metadata.lib.samples import response_name
from metadata.lib.scales import written_scales

GENERATED = "generated_by_flaskeval"  # A key of System.settings.
MOST_SKILLS_OF_A_SMALL_RUBRIC = 6


class Rubric(models.Model):
    """One version of a rubric. It is never edited: a change is the next version."""

    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField(default=1)
    description = models.TextField(blank=True)
    # These three follow from its skills, and spare the labeler's loop a query. The ends are those of all their scales.
    lowest = models.SmallIntegerField(default=1)
    highest = models.SmallIntegerField(default=5)
    has_one_scale = models.BooleanField(default=True)
    needs_context = models.BooleanField(default=False, help_text="Its questions are about the instance's context.")
    built_in = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[ShownManager[Self]] = ShownManager()

    class Meta:
        ordering = ["name", "-version"]
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="one_rubric_per_version")]

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"

    @property
    def scale(self) -> range | None:
        """The one that its skills share, if they do."""
        return range(self.lowest, self.highest + 1) if self.has_one_scale else None

    @cached_property
    def scales(self) -> dict[str, range]:
        """By skill."""
        return {skill.name: skill.scale for skill in self.skills.all()}

    @property
    def longest_scale(self) -> range:
        return self.scale or max(self.scales.values(), key=len)

    @property
    def scales_in_words(self) -> str:
        return written_scales([self.scale] if self.scale else self.scales.values())

    @property
    def is_small(self) -> bool:
        """One can ask all of its skills about every response."""
        return self.skills.count() <= MOST_SKILLS_OF_A_SMALL_RUBRIC


class Skill(models.Model):
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="skills")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=100)
    ability = models.CharField(max_length=100, blank=True)
    question = models.TextField()
    levels = models.JSONField(help_text="One description for each score on the scale, lowest first.")
    lowest = models.SmallIntegerField(default=1, help_text="The score of its first level.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["rubric", "name"], name="one_skill_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def scale(self) -> range:
        return range(self.lowest, self.lowest + len(self.levels))

    @property
    def levels_by_score(self) -> dict[int, str]:
        return dict(enumerate(self.levels, self.lowest))


class DatasetManager(ShownManager[Named], VisibleRows[Named]):
    """Without those that are being deleted or imported."""


class Dataset(models.Model):
    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True)
    source = models.TextField(blank=True, help_text="Where the instances come from: a citation or an address.")
    licence = models.CharField(max_length=200, blank=True)
    canary = models.TextField(blank=True, help_text="Exports can carry it, so that training sets can drop them.")
    owners = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="datasets", blank=True)
    is_shared = models.BooleanField(default=True, db_default=True, help_text="Every researcher may read it.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[DatasetManager[Self]] = DatasetManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.name])


class Split(models.TextChoices):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class InstanceQuerySet(models.QuerySet["Instance"]):
    def current(self) -> "InstanceQuerySet":
        return self.filter(superseded_at=None)

    def usable(self) -> "InstanceQuerySet":
        """What new studies and exports take."""
        return self.current().filter(quarantine_reason="")


InstanceManager = VisibleRows.from_queryset(InstanceQuerySet)


class Instance(models.Model):
    """An instruction with its reference answer and tags.

    Once a study uses it, its text is fixed: a correction is a new row with the same key, and this one is superseded.
    """

    dataset = ParentKey(Dataset, models.CASCADE, related_name="instances")
    key = NameField(help_text="The id that the instance has in files.")
    position = models.PositiveIntegerField()
    instruction = models.TextField()
    reference = models.TextField(blank=True)
    context = models.TextField(blank=True)
    # JSON as text: see metadata.conversations.messages. With messages, `instruction` is what the user said last.
    messages = models.TextField(null=True, blank=True)  # noqa: DJ001
    tools = models.TextField(null=True, blank=True)  # noqa: DJ001
    expects = models.JSONField(default=dict, blank=True, help_text="For the checks: see metadata.files.expectations.")
    skills = models.JSONField(default=list)
    domains = models.JSONField(default=list)
    difficulty = models.PositiveSmallIntegerField(null=True, blank=True)
    task = models.TextField(blank=True)
    subsets = models.JSONField(default=list)
    attributes = models.JSONField(default=dict, blank=True, help_text="The user's own columns, each as text.")
    split = models.CharField(max_length=10, choices=Split, blank=True)
    sensitive = models.BooleanField(default=False)
    origins = models.JSONField(default=dict, blank=True, help_text="Who set which field: see metadata.files.origins.")
    dated = models.DateField(null=True, blank=True, help_text="When it was written or first published.")
    quarantine_reason = models.TextField(blank=True, help_text="If given, it stays out of new studies and exports.")
    superseded_at = models.DateTimeField(null=True, blank=True)

    objects = InstanceManager()

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "position"]),
            models.Index(fields=["dataset"], condition=Q(HasKeys("attributes")), name="instances_with_attributes"),
            models.Index(fields=["dataset"], condition=Q(superseded_at__isnull=False), name="superseded_instances"),
        ]
        constraints = [
            models.UniqueConstraint(
                "dataset", Indexable("key"), condition=Q(superseded_at=None), name="one_current_instance_per_key"
            )
        ]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return reverse("instance", args=[self.dataset.name, self.pk])


class Subquestion(models.Model):
    """A question about one instance's responses, to which yes is the good answer. A study freezes the approved ones."""

    class Origin(models.TextChoices):
        IMPORTED = "imported", "Imported"
        MODEL = "model", "Drafted by a model"
        PERSON = "person", "Written by a person"

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="subquestions")
    skill = models.CharField(max_length=100)
    text = models.TextField()
    origin = models.CharField(max_length=10, choices=Origin)
    approved = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]


class System(models.Model):
    """A model under evaluation."""

    dataset = ParentKey(Dataset, models.CASCADE, related_name="systems")
    name = NameField()
    version = models.CharField(max_length=200, blank=True)
    training_cutoff = models.DateField(null=True, blank=True)
    settings = models.JSONField(default=dict, blank=True, help_text="What produced its responses, by name.")

    objects: ClassVar[VisibleRows[Self]] = VisibleRows()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("dataset", Indexable("name"), name="one_system_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_generated(self) -> bool:
        """Its settings are then the record of a run: nobody edits them, and no file adds responses."""
        return GENERATED in self.settings


class ResponseQuerySet(models.QuerySet["Response"]):
    def current(self) -> "ResponseQuerySet":
        return self.filter(superseded_at=None)

    def for_study(self, compares: bool) -> "ResponseQuerySet":
        """Those that a study takes. In a comparison a system has one side, so that is its first sample."""
        return self.current().filter(sample=1) if compares else self.current()


ResponseManager = VisibleRows.from_queryset(ResponseQuerySet)


class Response(models.Model):
    """Its text is fixed: a replacement is a new row, and this one is superseded."""

    instance = ParentKey(Instance, models.CASCADE, related_name="responses")
    system = ParentKey(System, models.CASCADE, related_name="responses", db_index=False)
    sample = models.PositiveSmallIntegerField(default=1)
    text = models.TextField(blank=True)
    # JSON as text: see metadata.conversations.messages. With messages, `text` is what the assistant said last.
    messages = models.TextField(null=True, blank=True)  # noqa: DJ001  # Those that follow the instance's.
    context = models.TextField(null=True, blank=True)  # noqa: DJ001  # Its own passages.
    attributes = models.JSONField(default=dict, blank=True, help_text="The user's own columns, each as text.")
    superseded_at = models.DateTimeField(null=True, blank=True)

    objects = ResponseManager()

    class Meta:
        indexes = [
            # So that a system's responses are counted without reading their texts.
            models.Index(fields=["system", "superseded_at", "instance"], name="responses_by_system"),
            # So that a page which looks for attributes reads nothing where there are none.
            models.Index(fields=["system"], condition=Q(HasKeys("attributes")), name="responses_with_attributes"),
            models.Index(
                fields=["system", "superseded_at"], condition=Q(messages__isnull=False), name="responses_with_messages"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["instance", "system", "sample"],
                condition=Q(superseded_at=None),
                name="one_current_response_per_sample",
            )
        ]

    @property
    def name(self) -> str:
        return response_name(self.system.name, self.sample)

    @property
    def passages(self) -> str:
        return passages_text(self.context)
