"""Files that are dropped on the page: keeping them, reading them, and asking what they mean."""

from spatial_dtr.web.intake.routes import Intake

__all__ = ["Intake"]
