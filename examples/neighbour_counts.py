"""Counts each particle's neighbours within a radius, from cell lists, and checks that against brute force.

The cells are as wide as the radius, so the neighbours are in the 27 cells around a particle. Sorting by cell puts
the three cells of each row side by side, which leaves nine runs of particles to look through.
"""

import sys
from typing import Any

import numpy as np

import upsweep as up


def cell_of(coordinate: Any, side: Any) -> Any:
    """The grid has an empty cell at each end of an axis, so every particle has all its 27."""
    return up.clip(up.cast(coordinate * (side - 2), "int64"), 0, side - 3) + 1


def cell_number(point: Any, side: Any) -> Any:
    x, y, z = (cell_of(coordinate, side) for coordinate in point)
    return (z * side + y) * side + x


def count_near(point: Any, cell: Any, particles: Any, starts: Any, side: Any, radius: Any) -> Any:
    def try_particle(state: Any) -> Any:
        other, count = state
        squared = sum((own - theirs[other]) ** 2 for own, theirs in zip(point, particles, strict=True))
        return other + 1, count + (squared <= radius * radius)

    def try_row(state: Any) -> Any:
        row, count = state
        middle = cell + ((row // 3 - 1) * side + row % 3 - 1) * side
        end = starts[middle + 2]
        return row + 1, up.loop(lambda s: s[0] < end, try_particle, (starts[middle - 1], count))[1]

    return up.loop(lambda s: s[0] < 9, try_row, (0, 0))[1] - 1  # It has met itself.


def neighbour_counts(points: Any, radius: float, device: str | None = None) -> Any:
    """`points` has an array for each coordinate, in the unit cube."""
    side = max(int(1 / radius), 1) + 2
    cells = up.map(cell_number, points, side)
    sorted_cells, particles = up.sort(cells, points, device=device)
    starts = up.searchsorted(sorted_cells, range(side**3 + 1), device=device)
    return up.copy(up.map(count_near, points, cells, particles, starts, side, radius), device=device)


def brute_force(points: Any, radius: float) -> Any:
    squared = sum((coordinate[:, None] - coordinate) ** 2 for coordinate in points)
    return (squared <= radius * radius).sum(axis=1) - 1


def main(device: str | None = None) -> int:
    points, radius = tuple(np.random.default_rng(1).random((3, 3000), np.float32)), 0.08
    counts = neighbour_counts(points, radius, device)
    agrees = np.array_equal(counts, brute_force(points, radius))
    print(f"{counts.mean():.2f} neighbours on average, which brute force {'confirms' if agrees else 'DENIES'}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
