"""Whoever reacts to a recommender: personas, grounding and calibration, and each paper's simulated users."""
