"""A first spec, from a table or an example."""
