"""Agent4Rec's studies. Each is a function of a `Simulation`, whose keyword arguments are the study's own."""

from recgym.experiments.studies.study import STUDIES, Study, study

__all__ = ["STUDIES", "Study", "study"]
