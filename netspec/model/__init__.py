"""A spec with its numbers: binding to data, rows, metrics, saving and the networkx view."""
