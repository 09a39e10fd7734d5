"""Machine code for one small network.

Python runs the usual passes once, with the wiring known and tracers for the numbers. What is left is the
arithmetic alone, with no loop, index or choice of op, and with values in registers.
"""
