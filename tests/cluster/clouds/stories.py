"""What every provider must get through. Each story has a pool to itself, and each of its pods fills a node."""

from dataclasses import dataclass
from typing import Literal

from clouds.fleet import Fate, Shortage

Trouble = Shortage | Fate | Literal["throttle", "stale-reads", "hang", "none"]


@dataclass(frozen=True)
class Want:
    pods: int


@dataclass(frozen=True)
class Meet:
    """A trouble begins. One that is a fate awaits the next write."""

    trouble: Trouble


@dataclass(frozen=True)
class Asked:
    """The cloud has this target, whether or not the nodes have come."""

    target: int


@dataclass(frozen=True)
class Settled:
    """The pool has this many nodes, and each runs a pod."""

    nodes: int


@dataclass(frozen=True)
class GivenUp:
    """The pool is in backoff, and has its old target."""

    target: int


@dataclass(frozen=True)
class Crash:
    """The autoscaler is killed while its write is held, and started again."""


Step = Want | Meet | Asked | Settled | GivenUp | Crash


@dataclass(frozen=True)
class Story:
    name: str
    size: int
    steps: list[Step]
    bought: int  # Exactly this many machines in all.
    setback: str | None = None  # The kind of fault that the log must give.


def _shortage(shortage: Shortage, kind: str) -> Story:
    return Story(shortage, 1, [Meet(shortage), Want(3), GivenUp(1), Meet("none"), Settled(3)], 2, kind)


STORIES = [
    Story("grow-and-remove", 1, [Want(4), Settled(4), Want(1), Settled(1)], 3),
    Story("zero-and-back", 1, [Want(0), Settled(0), Want(2), Settled(2)], 2),
    _shortage("stock-out", "out_of_resources"),
    _shortage("quota", "quota"),
    Story("throttle", 0, [Meet("throttle"), Want(2), Settled(2)], 2),
    Story("stale-reads", 1, [Meet("stale-reads"), Want(2), Asked(2), Want(3), Settled(3), Want(2), Settled(2)], 2),
    Story("lost-growth-reply", 1, [Meet("reply-lost"), Want(3), Settled(3)], 2),
    Story("lost-removal-reply", 3, [Meet("reply-lost"), Want(2), Settled(2)], 0),
    Story("crash-before-growth", 1, [Meet("held-before"), Want(3), Crash(), Settled(3)], 2),
    Story("crash-after-growth", 1, [Meet("held-after"), Want(3), Crash(), Settled(3)], 2),
    Story("crash-after-removal", 3, [Meet("held-after"), Want(2), Crash(), Settled(2)], 0),
    # The other stories run beside it.
    Story("hung-neighbour", 1, [Meet("hang"), Settled(1)], 0),
]
