"""What experiments need to know of AFL: its simulation, metrics, audit and study."""
