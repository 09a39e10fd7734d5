"""A spec's groups expanded and its wiring sorted: the `Graph`, its `Plan` and its `Parameters`."""
