"""Minor ticks as one line of markers a side.

Matplotlib makes five artists of each tick, which would take most of a figure's time.
"""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT, TICKRIGHT, TICKUP
from matplotlib.ticker import Locator, NullLocator

INWARDS: dict[str, Any] = {"x": (TICKUP, TICKDOWN), "y": (TICKRIGHT, TICKLEFT)}


class MinorTicks(Line2D):
    """Placed when they are drawn, so they follow a change of the limits."""

    def __init__(self, axis: Any, locator: Locator, side: int) -> None:
        marker = INWARDS[axis.axis_name][side]
        super().__init__([], [], ls="", marker=marker, ms=2, mew=0.6, color="black", clip_on=False)
        self.set_transform(getattr(axis.axes, f"get_{axis.axis_name}axis_transform")())
        self.set_in_layout(False)
        self.axis, self.locator, self.side = axis, locator, side

    def draw(self, renderer: Any) -> None:
        low, high = sorted(self.axis.get_view_interval())
        places = [place for place in self.locator() if low <= place <= high]
        data = (places, np.full(len(places), self.side))
        self.set_data(*(data if self.axis.axis_name == "x" else data[::-1]))
        super().draw(renderer)


def add_minor_ticks(axis: Any, locator: Locator) -> None:
    axis.set_minor_locator(NullLocator())
    locator.set_axis(axis)
    for side in (0, 1):
        axis.axes.add_artist(MinorTicks(axis, locator, side))
