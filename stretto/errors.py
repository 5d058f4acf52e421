"""The errors that reach users. Any other exception is a fault in Stretto."""

from xdsl.utils.exceptions import DiagnosticException


class StrettoError(DiagnosticException):
    """Bad input or usage. Commands print it as `place: error: cause` and exit with 2."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place
        """`file`, `file:line` or `file:line:column`; the driver fills in the file if it is None."""

    def __str__(self) -> str:
        return f"{self.place or 'stretto'}: error: {self.cause}"


class UnsupportedError(StrettoError):
    """Valid input that uses a construct which Stretto leaves out."""
