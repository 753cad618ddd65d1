"""A binary heap for kernels, highest key first. The caller keeps its size and makes sure of room."""

import numpy as np

from phraseloom.arrays import Float, Int, Records
from phraseloom.kernel import kernel

HEAP = np.dtype([("key", np.float64), ("item", np.int64)])


@kernel(inline=True)
def heap_push(heap: Records, size: Int, key: Float, item: Int) -> None:
    """Add an item to a heap that has `size` of them."""
    place = size
    while place > 0 and heap[(place - 1) >> 1].key < key:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].key, heap[place].item = key, item


@kernel(inline=True)
def heap_pop(heap: Records, size: Int) -> Int:
    """Take the best item from a heap that has `size` of them."""
    best, last = heap[0].item, size - 1
    place, child = 0, 1
    while child < last:
        child += heap[child + 1].key > heap[child].key
        if heap[child].key <= heap[last].key:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[last]
    return best
