"""Finding the periods of a series or a panel in a bounded sample of its training values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, divide, dot, ranges, run_lengths, run_starts, tally
from baselift.temporal.history import History

SAMPLE_POINTS = 50_000
_WINDOWS = 4
_MOST_SERIES = 500
_MOST_CELLS = 4 * SAMPLE_POINTS
_MOST_NEIGHBOURS = 40
_SHARE = 0.03  # of the variance of the changes
_SPIKE = 30  # times the median power of the frequencies around it


@dataclass(frozen=True)
class Excerpt:
    """Training observations of the series with the lowest hashes, sorted by hash."""

    hashes: Array
    ticks: Array
    values: Array  # (outputs, observations)

    @classmethod
    def of(cls, history: History, hashes: Array, outputs: int) -> Excerpt:
        starts, ends = history.starts[:-1], history.fitting_end
        width = SAMPLE_POINTS // _WINDOWS
        if history.count == 1 and hashes[0] == 0:
            if ends[0] > SAMPLE_POINTS:
                starts = np.linspace(0, ends[0] - width, _WINDOWS).astype(np.int64)
                ends, hashes = starts + width, np.arange(_WINDOWS, dtype=np.uint64)
        else:
            chosen = np.flatnonzero(ends - starts >= 8)
            chosen = chosen[np.argsort(hashes[chosen])[:_MOST_SERIES]]
            starts, ends, hashes = (
                np.maximum(starts, ends - width)[chosen],
                ends[chosen],
                hashes[chosen],
            )
        sizes = ends - starts
        sizes = sizes * (np.cumsum(sizes) - sizes < SAMPLE_POINTS)
        taken = ranges(starts, starts + sizes)
        values = np.stack([column[taken] for column in history.values[:outputs]])
        return cls(np.repeat(hashes, sizes), history.calendar.ticks[history.stamp[taken]], values)

    def merge(self, other: Excerpt) -> Excerpt:
        hashes = np.concatenate([self.hashes, other.hashes])
        order = np.argsort(hashes, kind="stable")
        starts = run_starts(hashes[order])
        beyond = starts[(starts >= SAMPLE_POINTS) | (np.arange(len(starts)) >= _MOST_SERIES)]
        order = order[: beyond[0] if len(beyond) else None]
        values = np.concatenate([self.values, other.values], axis=1)
        return Excerpt(
            hashes[order], np.concatenate([self.ticks, other.ticks])[order], values[:, order]
        )


@dataclass(frozen=True)
class _Grid:
    """Windows as rows and steps as columns."""

    values: Array  # centred, and 0 where nothing is seen
    seen: Array
    first_ticks: Array
    one_series: bool
    length: float  # the typical number of observations in a window

    @classmethod
    def of(cls, excerpt: Excerpt, output: int, one_series: bool) -> _Grid:
        starts = run_starts(excerpt.hashes)
        sizes = run_lengths(starts, len(excerpt.hashes))
        row, first = np.repeat(np.arange(len(starts)), sizes), excerpt.ticks[starts]
        column = excerpt.ticks - np.repeat(first, sizes)
        width = min(int(column.max()) + 1, _MOST_CELLS // len(starts))
        kept = (
            slice(None)
            if column.max() < width and column.min() >= 0
            else (column < width) & (column >= 0)
        )
        values, seen = np.zeros((len(starts), width)), np.zeros((len(starts), width), dtype=bool)
        cells = (row * width + column)[kept]
        values.ravel()[cells], seen.ravel()[cells] = excerpt.values[output][kept], True
        return cls(
            _standardised(values, seen), seen, first, one_series, float(np.median(seen.sum(axis=1)))
        )

    def best_near(self, period: float, slack: float) -> int:
        """The whole period near this one whose seasonal means explain most."""
        # Subtracting a moving average of one period removes trends and leaves the season.
        half, width = round(period / 2), self.values.shape[1]
        local = []
        for array in (self.values, self.seen):
            running = np.cumsum(np.pad(array, ((0, 0), (half + 1, half))), axis=1)
            local.append(running[:, 2 * half + 1 :] - running[:, :width])
        row, column = np.divmod(cells := np.flatnonzero(self.seen), width)
        rest = self.values.ravel()[cells] - local[0].ravel()[cells] / local[1].ravel()[cells]
        ticks, rows = column + self.first_ticks[row], 1 if self.one_series else len(self.values)

        def explained(size: int) -> float:
            phase = ticks - ticks // size * size + (0 if self.one_series else row * size)
            counts = tally(phase, rows * size)
            between = divide(np.square(tally(phase, rows * size, rest)), counts, 0).sum()
            return float(between - np.count_nonzero(counts) * noise)

        noise, reach = dot(rest, rest) / len(rest), int(np.clip(slack, 1, _MOST_NEIGHBOURS))
        return max(range(max(2, round(period) - reach), round(period) + reach + 1), key=explained)


def _standardised(values: Array, seen: Array) -> Array:
    counts = seen.sum(axis=1, keepdims=True).clip(1)
    centred = (values - values.sum(axis=1, keepdims=True) / counts) * seen
    spread = np.sqrt(np.einsum("rc,rc->r", centred, centred)[:, None] / counts)
    return centred * divide(spread > 1e-12 * np.abs(values).max(axis=1, keepdims=True), spread, 0)


def _power(values: Array) -> Array:
    size = 1 << int(1.25 * values.shape[1]).bit_length()  # room for lags up to a quarter
    spectrum = np.fft.rfft(values, size)
    return (np.square(spectrum.real) + np.square(spectrum.imag)).sum(axis=0)


def find_periods(excerpt: Excerpt, output: int, one_series: bool) -> tuple[list[int], list[int]]:
    """The autocorrelation peaks of the differences, and smooth seasons that differencing hides."""
    if len(excerpt.hashes) < 8:
        return [], []
    grid = _Grid.of(excerpt, output, one_series)
    if grid.length < 8:
        return [], []
    smooth = _smooth_seasons(grid)
    return _peaks(grid, smooth), smooth


def follows(excerpt: Excerpt, output: int, phases: Array, size: int) -> bool:
    """Whether the changes differ between these phases by more than chance, and enough to matter."""
    within = np.flatnonzero(excerpt.hashes[1:] == excerpt.hashes[:-1])
    series = np.cumsum(np.diff(excerpt.hashes, prepend=excerpt.hashes[:1]) != 0)[within]
    changes = np.diff(excerpt.values[output])[within]
    changes = divide(changes, np.sqrt(tally(series, len(phases), changes**2))[series], 0)
    # Series may share a pattern, or each have one of their own.
    for cells in (phases[within + 1], series * size + phases[within + 1]):
        counts = np.bincount(cells)
        groups = np.count_nonzero(counts)
        between = divide(np.square(np.bincount(cells, changes)), counts, 0).sum()
        noise = (dot(changes, changes) - between) / max(len(cells) - groups, 1)
        if between - groups * noise > max(
            3 * np.sqrt(3 * groups) * noise, _SHARE * dot(changes, changes)
        ):
            return True
    return False


def _smooth_seasons(grid: _Grid) -> list[int]:
    """Spikes in the periodogram of the detrended values."""
    steps = _standardised(np.arange(grid.values.shape[1]) * grid.seen, grid.seen)
    slopes = divide((grid.values * steps).sum(axis=1), np.square(steps).sum(axis=1), 0)
    power = _power(grid.values - slopes[:, None] * steps)
    size = 2 * (len(power) - 1)
    lowest, highest = max(int(3.5 * size / grid.length), 1), size // 5
    spikes = []
    # Each octave is compared with its own surroundings, since noise need not be white.
    for octave in range(max(highest // lowest, 1).bit_length()):
        band = power[(start := lowest << octave) : min(2 * start, highest)]
        if len(band):
            top = start + int(band.argmax())
            around = power[max(top // 2, top - 200, 1) : min(top + max(top, 16), top + 200)]
            if power[top] > max(
                _SPIKE * np.median(around), 0.005 * power.sum(), power[top - 1], power[top + 1]
            ):
                spikes.append(top)
    found: list[int] = []
    for top in sorted(spikes, key=lambda at: -power[at])[:2]:
        period = size / top
        if not any(
            abs(known / period - round(known / period)) < 0.1 and known > period for known in found
        ):
            found.append(grid.best_near(period, period / top + 1))
    return [period for period in found if period <= grid.length / 4]


def _peaks(grid: _Grid, smooth: list[int]) -> list[int]:
    paired = grid.seen[:, 1:] & grid.seen[:, :-1]
    count, longest = int(paired.sum()), int(grid.length // 4)
    acf = np.fft.irfft(_power(_standardised(np.diff(grid.values) * paired, paired)))[: longest + 2]
    if not count or acf[0] <= 0:
        return []
    acf /= acf[0]
    noise = 1 / np.sqrt(count)
    lags = np.arange(2, longest + 1)
    # Among many lags some always pass 2 / sqrt(n), so the bar rises slowly with their number.
    bar = max(2, np.sqrt(3 * np.log(longest)) + 0.5) * noise
    peaks = lags[(acf[lags] > acf[lags - 1]) & (acf[lags] >= acf[lags + 1]) & (acf[lags] > bar)]
    unbiased = acf / (1 - np.arange(len(acf)) / grid.length)

    def echoes(lag: int, period: int) -> bool:
        """Whether the peak is no higher than that period makes every lag in the same phase."""
        if lag < period:
            return lag > 0.75 * period or (lag <= 3 and period > 12)  # on the slope of a peak
        same_phase = unbiased[period + lag % period :: period]
        typical = np.median(same_phase) if len(same_phase) > 2 else unbiased[period]
        return bool(unbiased[lag] < typical + 1.2 * bar + 0.02)

    found: list[int] = []
    for lag in peaks[np.argsort(-acf[peaks], kind="stable")[:2]].tolist():
        sharp = acf[lag] - max(acf[lag - 1], acf[lag + 1]) > max(4 * noise, 0.1 * acf[lag])
        near = [
            p
            for p in (*smooth, *found)
            if p <= longest and (not sharp or min(lag % p, -lag % p) <= p // 8)
        ]
        divisors = [
            p for p in peaks[lag % peaks == 0].tolist() if p < lag and acf[p] > 0.7 * acf[lag]
        ]
        period = next((p for p in (*near, *divisors) if echoes(lag, p)), None)
        found.append(period or (lag if sharp else grid.best_near(lag, 0.1 * lag)))
    return [period for period in dict.fromkeys(found) if period <= longest]
