"""Spaces, observations and rewards. Each environment is a batched core with thin Gymnasium, vector and SB3 views."""
