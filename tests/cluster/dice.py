"""Seeded choices, and the labels and selectors that random objects share."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

from cloud import ZONE
from control_plane import Json

T = TypeVar("T")
Vocabulary = dict[str, list[str]]  # The values that each label can have.

ZONES = ["a", "b", "c"]
NODES = [f"node-{number}" for number in range(12)]
NAMESPACES = ["default", "shop", "lab"]
NODE_LABELS = {ZONE: ZONES, "rack": ["r1", "r2", "r3", "r4"], "disk": ["ssd", "hdd"], "cores": ["2", "8", "16", "many"]}


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[T], most: int = 2) -> list[T]:
        return self.sample(items, self.randint(1, min(most, len(items))))

    def several(self, make: Callable[[], T], most: int = 2) -> list[T]:
        """One more often than more."""
        return [make() for _ in range(self.randint(1, self.randint(1, most)))]

    def fields(self, **choices: tuple[float, object]) -> Json:
        """Each field with its own probability."""
        return {name: value for name, (probability, value) in choices.items() if self.chance(probability)}

    def labels(self, vocabulary: Vocabulary, probability: float) -> dict[str, str]:
        return {key: self.choice(values) for key, values in vocabulary.items() if self.chance(probability)}

    def label(self, vocabulary: Vocabulary) -> dict[str, str]:
        key = self.choice(list(vocabulary))
        return {key: self.choice(vocabulary[key])}

    def expression(self, vocabulary: Vocabulary) -> Json:
        key, operator = self.choice(list(vocabulary)), self.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
        return {"key": key, "operator": operator, "values": self.some(vocabulary[key]) if "In" in operator else []}

    def selector(self, vocabulary: Vocabulary) -> Json:
        """Now and then the empty one."""
        expressions = self.several(lambda: self.expression(vocabulary))
        return self.fields(matchLabels=(0.7, self.label(vocabulary)), matchExpressions=(0.4, expressions))
