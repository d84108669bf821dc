from annotation.models.panels import Assignment, Draw, Panel, Round
from annotation.models.scores import EarlierScore, KnownScore, Rater, Score
from annotation.models.studies import Criterion, Item, Study

__all__ = [
    "Assignment",
    "Criterion",
    "Draw",
    "EarlierScore",
    "Item",
    "KnownScore",
    "Panel",
    "Rater",
    "Round",
    "Score",
    "Study",
]
