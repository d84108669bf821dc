from flaskeval.reports.models.keeping import FrozenFile, FrozenReport, ReportSettings, SightedLabeler

__all__ = ["FrozenFile", "FrozenReport", "ReportSettings", "SightedLabeler"]
