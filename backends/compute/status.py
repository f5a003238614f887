"""The result of validation."""

from dataclasses import dataclass
from enum import Enum, auto

from armnn_py.errors import ModelError


class ErrorCode(Enum):
    OK = auto()
    RUNTIME_ERROR = auto()
    UNSUPPORTED_EXTENSION_USE = auto()


@dataclass(frozen=True)
class Status:
    error_code: ErrorCode = ErrorCode.OK
    description: str = ""

    def __bool__(self) -> bool:
        return self.error_code is ErrorCode.OK

    def throw_if_error(self) -> None:
        if not self:
            raise ModelError(self.description)
