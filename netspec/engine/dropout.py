"""The masks of inverted dropout. Like the passes, this runs plain or compiled.

A mask is read from a fixed table of uniform noise, at a place that is hashed from the node and the update's salt, and
offset by the row's place in its batch. So it is the same on every engine, and however the rows are cut into tiles.
"""

import numpy as np

from netspec.engine.buffers import BATCH_START, SALT, Pass, Tile
from netspec.engine.primitives import each, noise_at
from netspec.ops.registry import Real


def kept(noise: Real, share: Real) -> Real:
    return np.where(noise < share, 1 / share, 0.0)


def undropped(value: Real, factor: Real) -> Real:
    return np.where(factor > 0, value / factor, 0.0)


def draw_masks(job: Pass, tile: Tile, stop: int) -> None:
    """For the tile of rows that ends at `stop`. With a salt of 0, nothing is dropped."""
    net, salt, row = job.net, job.code[SALT], stop - tile.rows - job.code[BATCH_START]
    for block in range(net.blocks):
        for n in each(net.first[block], net.first[block + 1] if net.drops[block] else net.first[block]):
            if salt:
                tile.kept[n] = kept(noise_at(net, (net.node_key[n] * salt >> 24) + row, tile), net.keep[n])
            else:
                tile.kept[n] = 1.0
