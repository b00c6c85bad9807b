from deme._arrays import Int64Array, UInt8Array

RESIDUE: int
AMINO_ACID: int
IGNORED: int
DELIMITER: int
MODIFICATION: int
INVALID: int

INVALID_CHARACTER: int
INNER_DELIMITER: int
MISSING_HEADER: int
MISSING_SEPARATOR: int
QUALITY_LENGTH: int

class FormatError(Exception): ...

class Parser:
    def __init__(self, format: str, byte_classes: UInt8Array, line: int) -> None: ...
    @property
    def line(self) -> int: ...
    @property
    def first_amino_acid_line(self) -> int: ...
    @property
    def first_modification_line(self) -> int: ...
    @property
    def is_inside_read(self) -> bool: ...
    def parse_chunk(
        self, chunk: bytes, residues: UInt8Array, names: UInt8Array, starts: Int64Array
    ) -> tuple[int, int, int]: ...

def count_bytes(text: UInt8Array) -> list[int]: ...
def translate_bytes(text: UInt8Array, table: UInt8Array) -> None: ...
