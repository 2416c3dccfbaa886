"""Trends as a line of bars for each theme, for a terminal."""

from collections.abc import Iterator

import numpy as np

from narrows.errors import InputError
from narrows.query.trends import NO_THEME, Trends

BARS = " ▁▂▃▄▅▆▇█"
MOST_PERIODS = 120


def sparklines(found: Trends) -> Iterator[str]:
    """Yield each theme's shares, on the scale of its own peak, in the order of those peaks."""
    if "group" in found.table:
        raise InputError("A chart draws trends over time. Leave out `by`, and name a `time`.")
    periods = list(dict.fromkeys(found.table["period"].tolist()))
    if len(periods) > MOST_PERIODS:
        raise InputError(
            f"A chart has room for {MOST_PERIODS} periods, and there are {len(periods):,}. "
            "Give a longer `every`."
        )
    shares = np.nan_to_num(found.table["share"]).reshape(-1, len(periods))
    themes = found.table["theme"][:: len(periods)]
    names = found.table["name"][:: len(periods)]
    axis = periods[0]
    if len(periods) > 1:
        axis += " " + periods[-1].rjust(len(periods) - len(axis) - 1)
    width = max(map(len, periods))
    yield f"theme  {axis}  {'peak':{width + 8}}  name"
    for row in np.argsort(shares.argmax(axis=1), kind="stable").tolist():
        peak = shares[row].max()
        if themes[row] == NO_THEME or peak == 0:
            continue
        heights = np.rint(shares[row] / peak * (len(BARS) - 1)).astype(int)
        bars = "".join(BARS[height] for height in heights.tolist())
        period = periods[shares[row].argmax()]
        yield f"{themes[row]:5}  {bars:{len(axis)}}  {peak:4.0%} in {period:{width}}  {names[row]}"
