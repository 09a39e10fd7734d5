import numpy as np
import pytest

import netspec
from netspec.data import encoding
from netspec.errors import DataError


def test_columns_that_are_read_a_few_at_a_time_keep_their_places_and_their_errors(monkeypatch):
    monkeypatch.setattr(encoding, "_CELLS", 4)
    inputs = {"a": {}, "ab": {"categories": ["p", "q"]}, "b": {}, "c": {}}
    net = netspec.from_dict({"inputs": inputs, "nodes": {"y": {"from": "inputs"}}, "outputs": "y"})
    rows = {"c": [5, 6], "b": [3, 4], "a": [1, 2], "ab": ["q", "p"], "y": [0, 1]}
    assert np.array_equal(net.dataset(rows).inputs, [[1, 2], [0, 1], [1, 0], [3, 4], [5, 6]])
    with pytest.raises(DataError, match=r'(?s)column "a".*column "c"'):
        net.dataset(rows | {"a": [1, "one"], "c": ["five", 6]})
