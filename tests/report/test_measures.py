import numpy as np
import pytest

from vos.report.calibration import Calibration
from vos.report.charts import BOTTOM, TOP, histogram
from vos.report.circle import fit_circle

Y, X = np.mgrid[-50:50, -50:50] + 0.3
DISC = np.hypot(X, Y) < 30


@pytest.mark.parametrize(
    "leaves",
    [X > 99, X > 5, (X > 12) | (Y > 12), np.abs(X + Y) < 14, np.hypot(X - 35, Y) < 32, np.hypot(X, Y - 60) < 62],
    ids=["none", "half", "two", "across", "another fruit", "curved"],
)
def test_the_diameter_allows_for_what_is_hidden(leaves):
    assert fit_circle(DISC & ~leaves).diameter == pytest.approx(60, rel=0.03)


def test_a_speck_is_ignored_and_a_sliver_is_marked_as_unsure():
    assert fit_circle(DISC | (np.hypot(X - 40, Y) < 2)) == pytest.approx((60, 1), rel=0.03)
    assert fit_circle(DISC & (X > 20)).seen < 0.5
    for shape, length in ((np.ones((1, 1), bool), 1), (np.ones((1, 40), bool), 40), (np.eye(30, dtype=bool), 42)):
        assert 1 <= fit_circle(shape).diameter < length + 0.2 and fit_circle(shape).seen < 0.1


def test_wide_pixels_give_the_true_diameter():
    assert fit_circle(np.hypot(1.5 * X, Y) < 30, 1.5).diameter == pytest.approx(60, rel=0.03)


@pytest.mark.parametrize(("known", "fruit", "leafiness"), [(2, 150, 0.1), (4, 30, 0.0), (4, 400, 0.15), (12, 150, 0.1)])
def test_the_interval_covers_the_true_number(known, fruit, leafiness):
    """Rows differ in their number of fruit and in the share that shows, and each fruit shows by chance."""
    rng, tries, hits, widths = np.random.default_rng(known), 600, np.zeros(2), []
    for _ in range(tries):
        actual = rng.poisson(fruit * rng.lognormal(0, 0.4, known + 8))
        seen = rng.binomial(actual, np.minimum(1, 0.6 * rng.lognormal(0, leafiness, len(actual)))).tolist()
        fit = Calibration(seen[:known], actual[:known].tolist())
        one, rest = fit.estimate(seen[-1:]), fit.estimate(seen[known:])
        hits += one.low <= actual[-1] <= one.high, rest.low <= actual[known:].sum() <= rest.high
        widths.append((one.high - one.low) / actual[-1])
    assert (hits / tries > 0.925).all()
    assert known < 12 or (hits[0] / tries < 0.98 and np.median(widths) < 0.6)


@pytest.mark.parametrize("values", [[0.0], [5.0] * 7, [-40, 3, 3, 120], np.linspace(0.3, 900, 3000)])
def test_a_histogram_shows_every_value_inside_its_frame(values):
    colours = [(number % 2, 0, 0) for number in range(len(values))]
    chart = histogram("", "", values, colours, stack=True, width=350, bins=24)
    assert sum(int(bar.label.rpartition(" ")[2]) for bar in chart.bars) == len(values)
    assert all(TOP <= bar.y < BOTTOM and 0 < bar.x < bar.x + bar.width < 350 for bar in chart.bars)
    assert len(chart.x_ticks) > 1
