"""pandas as a script: IN.csv OUT.csv ENGINE all|one. It writes the table back, or one computed column."""

import sys
from importlib.util import find_spec

import pandas as pd

ENGINES = ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]


def main(data: str, out: str, engine: str, columns: str) -> None:
    table = pd.read_csv(data, engine=engine)
    (table if columns == "all" else table.iloc[:, 0] / 7).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
