from collections.abc import Callable

IGNORED: int
REGION: int
GENE: int
TRANSCRIPT: int
CANONICAL_TRANSCRIPT: int
EXON: int
CDS: int
INTRON: int

ROLE: int
CHROMOSOME: int
START: int
END: int
IS_REVERSE: int
TRANSCRIPT_ID: int
GENE_ID: int
COLUMN_COUNT: int

class FeatureParser:
    def __init__(self, get_role: Callable[[bytes], int]) -> None: ...
    @property
    def strings(self) -> dict[bytes, int]: ...
    @property
    def gene_attributes(self) -> dict[int, bytes]: ...
    @property
    def region_attributes(self) -> dict[int, bytes]: ...
    @property
    def line_number(self) -> int: ...
    @property
    def is_finished(self) -> bool: ...
    def parse(self, chunk: bytes) -> bytearray: ...
