"""The public result type, which adds output methods to `ResultData`."""

from deme.io.paths import FilePath
from deme.results.result_data import ResultData
lazy from deme.report import render_summary
lazy from deme.results.result_writer import write_result


class Result(ResultData):
    """The result of `deme.find`: a sequence of `FoundMotif`, in rank order.

    See `ResultData` for the attributes.
    """

    def save(self, folder: FilePath) -> None:
        """Write the result directory, including the report.

        Parameters
        ----------
        folder : str or path-like
            Output directory. An earlier result in it is replaced.
        """
        write_result(self, folder)

    def _repr_html_(self) -> str:
        return render_summary(self)
