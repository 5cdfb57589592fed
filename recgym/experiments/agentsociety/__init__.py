"""The AgentSociety Challenge in experiments: its simulation, audit and studies."""
