"""Bounded rationality (Tzotzis, Kalampakas and Makris, 2018): do more time and memory buy a better answer?"""

from functools import cache
from timeit import repeat

from netspec.examples.reporting import Study, diagnosis

from netspec.analysis import plots
from renderer.plots import Series, xy

study = Study(__file__, __doc__)
net = study.load("rationality")

# Each network is (R, P): train R starts, and average the P with the least training error.
SERIES = {
    "series 1": [(r, 10) for r in (10, 20, 40, 80)]
    + [(160, p) for p in (10, 20, 40, 80)]
    + [(r, r) for r in (160, 320, 640, 1280)],
    # The paper's series begins at (160, 20). The smaller networks show where the gain is made.
    "series 2": [(8 * p, p) for p in (1, 2, 5, 10, 20, 40, 80, 160, 320)],
}
if study.quick:
    SERIES = {"series 1": [(2, 2), (8, 8)], "series 2": [(8, 1), (16, 2)]}


@cache
def measure(starts, kept):
    fit = net.train(restarts=starts, keep=kept)
    predicting = repeat(lambda: fit.network.predict(study.home / "../boston/boston.csv"), number=1, repeat=3)
    row = {
        "R": starts,
        "P": kept,
        "train MSE": fit.metrics["train"]["medv"]["mse"],
        "test MSE": fit.metrics["test"]["medv"]["mse"],
        "training s": round(fit.seconds, 2),
        "prediction ms": round(1000 * min(predicting), 1),
        "MB": round(fit.memory / 1e6, 2),
        "diagnosis": diagnosis(fit),
    }
    if (starts, kept) == ((16, 2) if study.quick else (640, 80)):
        study.figure("predicted", plots.predicted(fit, title=f"R = {starts}, P = {kept}"))
    return row


net = net.overlay({"train.engine": "unrolled"})  # one engine for all, so that the times compare
net.train(restarts=2, keep=1, epochs=10)  # so that building the engine is not timed
tables = {}
for name, series in SERIES.items():
    tables[name] = [{"network": at, **measure(*pair)} for at, pair in enumerate(series, 1)]
    study.table(name, tables[name])

# More resources stop helping at the first network that no larger one beats by 5%.
rows = tables["series 2"]
enough = next(
    row
    for at, row in enumerate(rows)
    if all(larger["test MSE"] > 0.95 * row["test MSE"] for larger in rows[at:])
)
study.table("enough", [{key: enough[key] for key in ("R", "P", "test MSE", "training s", "MB")}])

for name, x, y in [
    ("mse-network", "network", "test MSE"),
    ("mse-memory", "MB", "test MSE"),
    ("mse-time", "training s", "test MSE"),
    ("memory-time", "training s", "MB"),
]:
    lines = [
        Series([r[x] for r in rows], [r[y] for r in rows], label, "both") for label, rows in tables.items()
    ]
    study.figure(name, xy(lines, xlabel=x, ylabel=y, log_x=x != "network", log_y=y == "MB"))
