"""Write the made-up wiring.csv and knockouts.csv into the working folder."""

from itertools import combinations
from pathlib import Path

import numpy as np

PROCESSES = ["repair", "transport", "division"]
COMPLEXES = [f"{process}_{which}" for process in PROCESSES for which in "ab"]
GENES = [f"g{number}" for number in range(1, 31)]  # five to a complex

edges = [(gene, COMPLEXES[at // 5]) for at, gene in enumerate(GENES)]
edges += [(name, PROCESSES[at // 2]) for at, name in enumerate(COMPLEXES)]
edges += [(name, "growth") for name in PROCESSES]
Path("wiring.csv").write_text(
    "".join(f"{child},{parent}\n" for child, parent in [("child", "parent"), *edges])
)

# Losing a gene damages its complex. The two complexes of a process cover for each other, so that growth
# suffers most when both are damaged.
rng = np.random.default_rng(0)
knocked = np.array([np.isin(GENES, pair) for pair in combinations(GENES, 2)])
intact = (1 - knocked * rng.uniform(0.5, 1, len(GENES))).reshape(-1, 3, 2, 5).prod(axis=3)
a, b = 1 - intact.T
growth = (1 - 0.1 * (a + b) - 0.7 * a * b).prod(axis=0) + rng.normal(0, 0.03, len(knocked))
rows = np.column_stack([knocked, growth.round(3)])
np.savetxt("knockouts.csv", rows, "%g", ",", header=",".join([*GENES, "growth"]), comments="")
