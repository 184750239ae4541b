"""An energy formula of one's own: pads saturate, so each hit stands for more energy in a denser shower.

makaira run calibrate --input kaons.root --set formula=examples/saturation.py --output mine.yaml
makaira run compare --input other.root --set formula=examples/saturation.py --set calibration=mine.yaml
"""

import numpy as np


def saturation(n1, n2, n3, hits, *, alpha=0.04, beta=0.08, gamma=0.3, growth=0.1):
    """The arguments before the * are shower variables. Those after it are constants, with where their fit starts."""
    dense_share = n3 / np.maximum(hits, 1)
    return (alpha * n1 + beta * n2 + gamma * n3) * (1 + growth * dense_share * np.log1p(hits))
