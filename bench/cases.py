"""The shapes of work on which offsets are timed. Each is on a pair of 7752 x 7752 pixels."""

from __future__ import annotations

from dataclasses import dataclass

SIDE = 7752
FLOW = 8  # Pixels: the glacier's top speed, where there is one.
SHIFT = (3.3, -2.6)


@dataclass(frozen=True)
class Case:
    window: tuple[int, int] = (64, 64)
    search: tuple[int, int] = (20, 20)
    step: tuple[int, int] = (32, 32)
    scene: str = "radar"  # Or "glacier", with a prior for each window; or "optical", of 16 bits.

    @property
    def start(self) -> list[int]:
        return [reach + (2 * FLOW if self.scene == "glacier" else 0) for reach in self.search]

    @property
    def count(self) -> list[int]:
        axes = zip(self.start, self.window, self.step, strict=True)
        return [(SIDE - 2 * start - window) // step + 1 for start, window, step in axes]


CASES = {
    "standard": Case(),
    "dense": Case(step=(16, 16)),
    "small": Case((32, 32), (8, 8), (16, 16)),
    "wide": Case((128, 64), (64, 32), (75, 40)),
    "large": Case((256, 256), (8, 8), (100, 300)),
    "prior": Case(scene="glacier"),
    "optical": Case(scene="optical"),
}
