from flaskeval.reports.models.keeping import FrozenFile, FrozenReport, ReportSettings

__all__ = ["FrozenFile", "FrozenReport", "ReportSettings"]
