"""What experiments need to know of Agent4Rec: its simulation, metrics, audit and studies."""
