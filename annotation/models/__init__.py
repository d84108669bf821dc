from annotation.models.panels import Assignment, Draw, Panel, Round
from annotation.models.scores import Rater, Score
from annotation.models.studies import Criterion, Item, Study

__all__ = ["Assignment", "Criterion", "Draw", "Item", "Panel", "Rater", "Round", "Score", "Study"]
