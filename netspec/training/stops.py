"""Why training ended, in words."""

_STOPS = {
    "converged": "Converged after {}",
    "diverged": "Diverged after {}",
    "epochs": "Ran the {} that the settings allow",
    "interrupted": "Interrupted after {}",
    "nothing to train": "Nothing is free to train",
    "patience": "Stopped improving, and ended after {}",
    "seconds": "Ran out of time after {}",
    "solved": "Solved directly",
    "target_rmse": "Reached the target RMSE after {}",
    "unstable": "Stopped after {}, as a closer fit would not settle",
}


def describe_stop(stop: str, epochs: int) -> str:
    """A sentence with no full stop."""
    return _STOPS.get(stop, "Ended after {}").format(f"{epochs:,} epoch{'s' * (epochs != 1)}")
