"""Pictures of an explanation: the derivative as an image, and the losses of a fit in the terminal."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from analyzers.errors import GradvetError
from bot.console import Line

Series = Mapping[str, Sequence[float | None]]

_WIDTH, _HEIGHT = 60, 12
_MARKS = {"written": ("x", "red"), "true": ("o", "green")}
_BOTH = ("*", "yellow")


def require_matplotlib() -> None:
    from importlib.util import find_spec

    if find_spec("matplotlib") is None:
        raise GradvetError("--plot needs matplotlib; install it with `pip install matplotlib`")


def plot_derivative(curves: Series, title: str, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    x = _with_gaps(curves["x"])
    axes.plot(x, _with_gaps(curves["true"]), label="true derivative", color="tab:green", linewidth=3)
    axes.plot(x, _with_gaps(curves["written"]), label="this code", color="tab:red", linestyle="--")
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("input")
    axes.set_ylabel("derivative")
    axes.grid(alpha=0.3)
    axes.legend()
    try:
        figure.savefig(path, dpi=120, format=None if "." in path[-6:] else "png")
    except ValueError as error:
        raise GradvetError(f"cannot write {path}: {error}") from None


def loss_chart(losses: Series) -> list[Line]:
    """Both losses against the step, on a log scale where they are all positive."""
    finite = [value for name in _MARKS for value in losses[name] if value is not None]
    if not finite:
        return [[("  Neither loss is finite.", "")]]
    logarithmic = min(finite) >= 0 and max(finite) > 0
    floor = min((value for value in finite if value > 0), default=0.0)

    def scaled(value: float) -> float:
        return math.log10(max(value, floor)) if logarithmic else value

    low, high = scaled(min(finite)), scaled(max(finite))
    grid = [[(" ", "")] * _WIDTH for _ in range(_HEIGHT)]
    steps = max(len(losses[name]) for name in _MARKS)
    for name, mark in _MARKS.items():
        for column in range(_WIDTH):
            step = round(column * (steps - 1) / (_WIDTH - 1))
            value = losses[name][step] if step < len(losses[name]) else None
            if value is not None:
                row = round((high - scaled(value)) / ((high - low) or 1) * (_HEIGHT - 1))
                grid[row][column] = mark if grid[row][column][0] == " " else _BOTH
    labels = {0: f"{max(finite):.3g}", _HEIGHT - 1: f"{min(finite):.3g}"}
    chart: list[Line] = [[(f"{labels.get(index, ''):>11} |", "dim"), *row] for index, row in enumerate(grid)]
    chart.append([(f"{'':>11} +{'-' * _WIDTH}", "dim")])
    chart.append([(f"{'':>13}step 0 to {steps - 1}{', log scale' if logarithmic else ''}; * is both", "dim")])
    for name, (symbol, style) in _MARKS.items():
        first, last = (_number(value) for value in (losses[name][0], losses[name][-1]))
        chart.append([(f"{'':>13}{symbol} ", style), (f"{name} gradient: loss {first} -> {last}", "")])
    return chart


def _with_gaps(values: Sequence[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _number(value: float | None) -> str:
    return "not finite" if value is None else f"{value:.4g}"
