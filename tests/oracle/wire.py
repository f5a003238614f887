"""Lists of lists of arrays as plain values, since NumPy 1 and 2 cannot read each other's pickles."""

import numpy as np


def pack(calls):
    return [[(array.dtype.str, array.shape, array.tobytes()) for array in arrays] for arrays in calls]


def unpack(calls):
    return [[np.frombuffer(data, dtype).reshape(shape) for dtype, shape, data in arrays] for arrays in calls]
