"""Experiments that run policies in environments, and their results."""
