"""A constant for each of a few channels, such as the mean of red, green and blue, would cut a map into tiny runs."""

import math
from dataclasses import replace

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Read, substitute
from armnn_py.backends.compute.cpu.operations import Map, elements_of, temporary
from armnn_py.backends.compute.tensor_info import Tensor

_LONG_RUN = 256
_MOST_REPEATED = 2**16


def with_long_runs(operation: Map) -> Map:
    """Repeat such constants over enough of the inner axes to make a long run."""
    shape, value = operation.output.info.shape, operation.value
    inner = next(
        (shape[-rank:] for rank in range(1, len(shape)) if math.prod(shape[-rank:]) >= _LONG_RUN), shape
    )
    if len(inner) < 2 or math.prod(inner) > _MOST_REPEATED:
        return operation
    for operand in operation.operands:
        if operand.data is not None and 1 < elements_of(operand) == operand.info.shape[-1]:
            repeated = np.broadcast_to(operand.data.ravel(), inner).copy()
            value = substitute(value, operand, Read(Tensor(temporary(inner, operand).info, repeated)))
    return replace(operation, value=value)
