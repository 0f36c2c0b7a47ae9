"""The exceptions that batchloom raises, beside the built-in ones."""

from __future__ import annotations


class Error(Exception):
    """The base of batchloom's own exceptions.

    >>> issubclass(bl.DataError, bl.Error)
    True
    """


class DataError(Error, ValueError):
    """Bad data or a damaged file. The message gives the place, the cause and the remedy.

    `path` is the file, and `line` counts from 1 (a row number for tables).
    Either is None where the data has none.

    >>> try:
    ...     bl.read(io.BytesIO(b"# text = Hi\\n1\\tHi\\n"), format="conllu")
    ... except bl.DataError as error:
    ...     error.line
    2
    """

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.line = line
