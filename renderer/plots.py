"""Plots from plain arrays. Each function gives a `Plot`; NaN and infinite values are left as gaps."""

from renderer.charts import Series, bars, learning_curves, xy
from renderer.effects import Band, effects
from renderer.figures import Plot
from renderer.fits import calibration, confusion, precision_recall, predicted_against_actual, residuals, roc
from renderer.rankings import ranking
from renderer.responses import response_curves, response_maps
from renderer.sweeps import score_grid, scores

__all__ = [
    "Band",
    "Plot",
    "Series",
    "bars",
    "calibration",
    "confusion",
    "effects",
    "learning_curves",
    "precision_recall",
    "predicted_against_actual",
    "ranking",
    "residuals",
    "response_curves",
    "response_maps",
    "roc",
    "score_grid",
    "scores",
    "xy",
]
