"""Exceptions for invalid input. Each formats as one line, and keeps its parts as attributes."""


class DemeError(ValueError):
    """Invalid input or options. The message is one line that names the location and the cause."""


class ParameterError(DemeError):
    """An invalid value, or combination of values, for a parameter.

    Parameters
    ----------
    parameter : str
        Keyword name in the Python API. The command line prints the corresponding option instead.
    message : str
        Predicate that follows the name, such as ``"must be an integer from 1 to 4, not 9"``.
    """

    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(parameter, message)
        self.parameter, self.message = parameter, message

    def __str__(self) -> str:
        return f"{self.parameter} {self.message}"


class ParseError(DemeError):
    """Invalid content in an input file or Python object.

    Parameters
    ----------
    source : str
        Path of the input, ``"stdin"``, or the role of a Python object, such as ``"positives"``.
    message : str
        The cause.
    line : int, optional
        1-based line number in a file.
    item : int, optional
        1-based index of the element in a Python object.
    """

    def __init__(self, source: str, message: str, line: int | None = None, item: int | None = None) -> None:
        super().__init__(source, message, line, item)
        self.source, self.message, self.line, self.item = source, message, line, item

    def __str__(self) -> str:
        line = "" if self.line is None else f", line {self.line}"
        item = "" if self.item is None else f", item {self.item}"
        return f"{self.source}{line}{item}: {self.message}"


class OutputError(DemeError):
    """An output path that cannot be written, or that holds a file which deme must not replace.

    Parameters
    ----------
    path : str
        The output file or directory.
    message : str
        The cause.
    """

    def __init__(self, path: str, message: str) -> None:
        super().__init__(path, message)
        self.path, self.message = path, message

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class FailedJobsWarning(UserWarning):
    """One or more jobs of a batch failed. The results of the other jobs are complete."""
