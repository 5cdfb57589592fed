"""Policies trained on the challenge's tracks. They act on a platform's tasks, so they have no `recommend`."""

from typing import ClassVar

from gymnasium import spaces

from recgym.envs.agentsociety.origin import Origin
from recgym.envs.agentsociety.tracks import RankTrack, ReviewTrack, Track
from recgym.policies.trained import TrainedPolicy


class _TrackPolicy(TrainedPolicy):
    base_class, spent = Origin, "used"
    track_class: ClassVar[type[Track]]

    @property
    def _spaces(self) -> tuple[spaces.Dict, spaces.Space]:
        return self.track_class.spaces()


class ReviewPolicy(_TrackPolicy):
    family, track_class = "AgentSociety-Review", ReviewTrack


class RankPolicy(_TrackPolicy):
    family, track_class = "AgentSociety-Rank", RankTrack
