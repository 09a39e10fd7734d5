"""Questions about a network: lints, checks, explanations and experiments."""
