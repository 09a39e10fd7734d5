"""Questions that take many fits: which settings, which wiring, which edges."""
