"""A `Plan`, weights and arrays in; values, gradients and steps out."""
