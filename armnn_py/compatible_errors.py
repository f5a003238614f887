"""Errors that are ours, and also what a program written for another runtime expects to catch."""

from collections.abc import Iterator
from contextlib import contextmanager

from armnn_py.errors import Error, InputError


class InputValueError(InputError, ValueError):
    pass


class InputTypeError(InputError, TypeError):
    pass


class RunError(Error, RuntimeError):
    pass


@contextmanager
def raised_as(kind: type[Error]) -> Iterator[None]:
    try:
        yield
    except Error as failure:
        raise kind(str(failure)) from failure
