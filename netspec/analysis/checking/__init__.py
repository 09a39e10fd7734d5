"""What can be said of a spec without training it: lints, and proofs of its checks."""
