"""AgentCF in experiments: its simulation, rankings of held-out items, audit and studies."""
