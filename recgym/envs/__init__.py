"""Spaces, observations and rewards. Each environment is a batched core with a thin Gymnasium view."""
