"""Model work as rows: a run, its calls, and the judges that runs score for."""

from django.db import models
from django.urls import reverse

from annotation.models import Item, Rater, Study
from metadata.models import Dataset, Instance, Response


class Run(models.Model):
    """A batch of model work. Asking for the same work again reopens it with the calls that are missing."""

    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        FINISHED = "finished"

    job = models.CharField(max_length=20, help_text="The kind of work: a key of judging.jobs.JOBS.")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="runs")
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="runs")
    address = models.TextField(help_text="The endpoint's address, without anything secret.")
    model = models.TextField()
    parameters = models.JSONField(default=dict, help_text="What is sent beside the prompt, once adapted.")
    adaptations = models.JSONField(default=list, help_text="A sentence for each change that the endpoint forced.")
    concurrency = models.PositiveSmallIntegerField()

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    pause_reason = models.TextField(blank=True)
    wait_until = models.DateTimeField(null=True, help_text="A rate limit holds every call back until then.")
    faults_in_a_row = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    resumed_at = models.DateTimeField(help_text="When it was last started.")
    worker_seen_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)


class Outcome(models.TextChoices):
    """How a call ended."""

    ANSWERED = "answered"
    TOO_LONG = "too long", "Too long"
    FILTERED = "filtered"
    REFUSED = "refused"
    CUT_OFF = "cut off", "Cut off"
    UNREADABLE = "unreadable"
    REJECTED = "rejected", "Request rejected"
    NO_ANSWER = "no answer", "No answer"


class Call(models.Model):
    """One request of a run. Its texts are in Transcript, so that claims and counts touch only narrow rows."""

    class State(models.TextChoices):
        QUEUED = "queued"
        IN_FLIGHT = "in flight", "In flight"
        DONE = "done"
        FAILED = "failed"
        REPLACED = "replaced", "Tried again"
        DROPPED = "dropped", "No longer needed"

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls", db_index=False)
    instance = models.ForeignKey(Instance, models.CASCADE, related_name="+")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="calls")
    response = models.ForeignKey(Response, models.CASCADE, null=True, related_name="+")
    repeat = models.PositiveSmallIntegerField(default=1)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    waits = models.PositiveSmallIntegerField(default=0, help_text="Rate limits met, which are not attempts.")
    next_attempt_at = models.DateTimeField(null=True)
    claim_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)

    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    detail = models.TextField(blank=True, help_text="What went wrong last.")
    answered_by = models.TextField(blank=True, help_text="The model, as the endpoint names it.")
    prompt_tokens = models.PositiveIntegerField(null=True)
    completion_tokens = models.PositiveIntegerField(null=True)
    seconds = models.FloatField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["run", "state", "next_attempt_at", "id"], name="calls_to_claim")]


class Transcript(models.Model):
    """What a finished call sent and got."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="transcript")
    messages = models.JSONField()
    parameters = models.JSONField()
    reply = models.TextField(blank=True)


class Judge(models.Model):
    """A named model rater. Once it has scores, its settings and its run's model are frozen."""

    rater = models.OneToOneField(Rater, models.CASCADE, primary_key=True, related_name="judge")
    run = models.OneToOneField(Run, models.CASCADE, related_name="judge")
    repeats = models.PositiveSmallIntegerField(default=1)
    temperature = models.FloatField(help_text="As asked for. The run records whether the endpoint took it.")
    prompt_version = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return self.rater.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.rater.study.name, self.run_id])
