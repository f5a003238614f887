"""How a conversion fails."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from armnn_py.errors import blame

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def conversion(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Turn a bad argument into a ModelError that names the function. Success costs one call."""

    @functools.wraps(function)
    def convert(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **named)
        except Exception as cause:
            with blame(function.__name__):
                # An argument of the wrong kind shows as a missing attribute.
                raise TypeError(cause) if isinstance(cause, AttributeError) else cause from cause.__cause__

    return convert
