"""How strongly two events go together."""

import numpy as np

from phraseloom.api import Array


def log_likelihood_ratio(both: Array, first: Array, second: Array, total: float) -> Array:
    """Half of G² for two events, from how often they occur together and in all. 0 unless they attract."""

    def term(count: Array, expected: Array) -> Array:
        return np.asarray(count * np.log(count.clip(1e-9) * max(total, 1e-9) / expected.clip(1e-9)))

    ratio = term(both, first * second) + term(
        total - first - second + both, (total - first) * (total - second)
    )
    ratio += term(first - both, first * (total - second)) + term(second - both, (total - first) * second)
    return np.where(both * total > first * second, ratio, 0)
