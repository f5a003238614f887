"""The failures that a user can cause."""

from collections.abc import Collection
from types import TracebackType


class Error(Exception):
    """The base of every error that armnn-py raises on purpose."""


class ModelError(Error):
    """A model, or a description of a tensor or layer, is damaged or contradicts itself."""


class UnsupportedError(ModelError):
    """A model is valid, but needs something that we lack."""


class LimitError(ModelError):
    """A model asks for more than its `Limits` allow."""


class InputError(Error):
    """An argument or an array is not what was expected."""


class BackendError(Error):
    """A backend is unknown or unavailable, or its device failed."""


def unknown_name(kind: str, name: object, known: Collection[str]) -> InputError:
    import difflib

    shown = difflib.get_close_matches(str(name), known, cutoff=0) if len(known) > 8 else known
    hint = "the nearest are" if len(known) > 8 else "it has"
    return InputError(f"the model has no {kind} {name!r}; {hint} {', '.join(map(repr, shown)) or 'none'}")


# RuntimeError is how NumPy refuses a shape of too many axes, and Python too deep a recursion.
_BAD_VALUES = (ValueError, TypeError, LookupError, ArithmeticError, MemoryError, RuntimeError)


class blame:
    """Names `subject` in any failure of the block.

    Shape rules and NumPy kernels know nothing of layers: they raise NotImplementedError for what they lack,
    and Python's usual exceptions for bad values.
    """

    def __init__(self, subject: object, kind: type[Error] = ModelError) -> None:
        self._subject, self._kind = subject, kind

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, cause: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(cause, Error):
            raise type(cause)(f"{self._subject}: {cause}") from cause.__cause__
        if isinstance(cause, NotImplementedError):
            raise UnsupportedError(f"{self._subject}: {cause}") from cause
        if isinstance(cause, _BAD_VALUES):
            raise self._kind(f"{self._subject}: {cause}") from cause
