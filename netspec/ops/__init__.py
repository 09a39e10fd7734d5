"""Each activation, combiner, loss and update rule, once, with its derivative beside it.

An op is a plain numpy expression. The numpy engine calls it; the compiled engine and the exporters
trace it (see `tracing`).
"""
