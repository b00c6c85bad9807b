"""Parsing of FASTA, FASTQ and one sequence per line, and encoding of residues."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

# Classes of bytes in a sequence line. The caller's table assigns one to each byte, and RESIDUE to ACGT.
cpdef enum:
    RESIDUE = 0
    AMINO_ACID = 1  # a residue that is no IUPAC nucleotide code
    IGNORED = 2
    DELIMITER = 4  # ignored at either end of a line, and invalid between residues
    MODIFICATION = 8  # starts a modification such as (ph); the rest of the line is copied unchecked
    INVALID = 16

# First argument of FormatError.
cpdef enum:
    INVALID_CHARACTER = 0
    INNER_DELIMITER = 1
    MISSING_HEADER = 2
    MISSING_SEPARATOR = 3
    QUALITY_LENGTH = 4

cdef enum Format:
    FASTA
    FASTQ
    LINES

cdef enum LineType:
    BLANK
    HEADER
    SEQUENCE
    SEPARATOR
    QUALITY
    COMMENT


cdef enum:
    VECTOR_SIZE = 16
    BLOCK_SIZE = 240
    LOWERCASE_BIT = 32


# Most DNA holds only A, C, G and T. Comparisons with these vectorize; a table lookup does not.
cdef inline bint is_acgt_only(const uint8_t *text, Py_ssize_t length) noexcept nogil:
    """Return whether `text` has at least VECTOR_SIZE bytes, and all are A, C, G or T in either case."""
    cdef uint8_t is_valid[VECTOR_SIZE]
    cdef uint8_t byte
    cdef uint64_t words[2]
    cdef const uint8_t *block
    cdef Py_ssize_t index, i
    if length < VECTOR_SIZE:
        return False
    memset(is_valid, 0xFF, VECTOR_SIZE)
    for index in range((length + VECTOR_SIZE - 1) // VECTOR_SIZE):
        block = text + min(index * VECTOR_SIZE, length - VECTOR_SIZE)  # The last block may overlap.
        for i in range(VECTOR_SIZE):
            byte = block[i] | LOWERCASE_BIT
            is_valid[i] &= -(byte == b"a") | -(byte == b"c") | -(byte == b"g") | -(byte == b"t")
    memcpy(words, is_valid, VECTOR_SIZE)
    return not ~(words[0] & words[1])


class FormatError(Exception):
    """Invalid input. The arguments are an error code and the offending byte."""


cdef class Parser:
    """Incremental parser. A chunk may end anywhere, and even the last line must end with a line feed."""

    cdef readonly int64_t line, first_amino_acid_line, first_modification_line
    cdef Format format
    cdef LineType line_type, fastq_state
    cdef uint8_t byte_classes[256]
    cdef uint8_t pending_delimiter
    cdef bint is_name_complete, is_modified_line
    cdef int64_t residue_count, line_length, read_length, read_line_count, quality_length
    # Write cursors in the output buffers.
    cdef uint8_t *residues
    cdef uint8_t *names
    cdef int64_t *starts

    def __init__(self, str format, const uint8_t[::1] byte_classes, int64_t line):
        self.format = <Format> <int> ("fasta", "fastq", "lines").index(format)
        if byte_classes.shape[0] != 256:
            raise ValueError("byte_classes must have 256 elements")
        memcpy(self.byte_classes, &byte_classes[0], 256)
        self.line = line
        self.fastq_state = HEADER

    @property
    def is_inside_read(self):
        return self.fastq_state != HEADER

    def parse_chunk(self, const uint8_t[::1] chunk, uint8_t[::1] residues, uint8_t[::1] names,
            int64_t[::1] starts):
        """Fill the three buffers from index 0, and return the number of elements written to each.

        A name is the first word of a header, followed by a line feed. `starts` receives the offset of each
        record, in residues since the first chunk.
        """
        if min(residues.shape[0], names.shape[0], starts.shape[0]) <= chunk.shape[0]:
            raise ValueError("the buffers must be longer than the chunk")
        cdef const uint8_t *cursor = &chunk[0]
        cdef const uint8_t *end = cursor + chunk.shape[0]
        cdef const uint8_t *line_end
        self.residues, self.names, self.starts = &residues[0], &names[0], &starts[0]
        while cursor < end:
            line_end = <const uint8_t *> memchr(cursor, b"\n", end - cursor)
            self.parse_fragment(cursor, line_end if line_end else end)
            if not line_end:
                break
            self.end_line()
            cursor = line_end + 1
        return self.residues - &residues[0], self.names - &names[0], self.starts - &starts[0]

    cdef inline int parse_fragment(self, const uint8_t *cursor, const uint8_t *end) except -1:
        """Parse a line, or the part of it that lies in this chunk."""
        if self.line_type == BLANK:
            while cursor < end and cursor[0] in b" \t":
                cursor += 1
            if cursor == end:
                return 0
            self.classify_line(cursor[0])
            cursor += self.line_type == HEADER
        if self.line_type == SEQUENCE:
            self.copy_residues(cursor, end)
        elif self.line_type == QUALITY:
            while cursor < end and (end - 1)[0] in b" \t":
                end -= 1
            self.line_length += end - cursor
        elif self.line_type == HEADER:
            self.copy_name(cursor, end)
        return 0

    cdef inline void copy_name(self, const uint8_t *cursor, const uint8_t *end) noexcept:
        cdef uint8_t *names = self.names  # A store through an attribute would force its reload.
        if self.is_name_complete:
            return
        while cursor < end and cursor[0] <= 32 and not self.line_length:
            cursor += 1
        while cursor < end and cursor[0] > 32:
            names[0] = cursor[0]
            names += 1
            cursor += 1
        self.is_name_complete = cursor < end
        self.line_length += names - self.names
        self.names = names

    cdef inline int classify_line(self, uint8_t first_byte) except -1:
        if self.format == FASTQ:
            self.line_type = (
                SEPARATOR if self.fastq_state == SEQUENCE and first_byte == b"+" else self.fastq_state
            )
            if self.line_type == HEADER and first_byte != b"@":
                raise FormatError(MISSING_HEADER, first_byte)
            if self.line_type == SEQUENCE and first_byte == b"@":
                raise FormatError(MISSING_SEPARATOR, first_byte)
        elif first_byte in b";#":
            self.line_type = COMMENT
        else:
            self.line_type = HEADER if first_byte == b">" and self.format == FASTA else SEQUENCE
        return 0

    cdef inline int copy_residues(self, const uint8_t *cursor, const uint8_t *end) except -1:
        cdef const uint8_t *byte_classes = self.byte_classes
        cdef Py_ssize_t i, count = 0
        cdef uint8_t byte_class, class_union = 0
        if not is_acgt_only(cursor, end - cursor):
            for i in range(end - cursor):
                class_union |= byte_classes[cursor[i]]
        if class_union & AMINO_ACID and not self.first_amino_acid_line:
            self.first_amino_acid_line = self.line
        if class_union <= AMINO_ACID and not self.pending_delimiter:
            count = end - cursor
            memcpy(self.residues, cursor, count)
        else:
            for i in range(end - cursor):
                byte_class = byte_classes[cursor[i]]
                if byte_class == MODIFICATION:
                    self.is_modified_line = True
                    self.first_modification_line = self.first_modification_line or self.line
                if self.is_modified_line or byte_class <= AMINO_ACID:
                    if self.pending_delimiter:
                        raise FormatError(INNER_DELIMITER, self.pending_delimiter)
                    self.residues[count] = cursor[i]
                    count += 1
                elif byte_class == INVALID:
                    raise FormatError(INVALID_CHARACTER, cursor[i])
                elif byte_class == DELIMITER and self.line_length + count:
                    self.pending_delimiter = cursor[i]
        self.residues += count
        self.residue_count += count
        self.line_length += count
        return 0

    cdef inline int end_line(self) except -1:
        if self.line_type == HEADER or self.format == LINES and self.line_length:
            self.starts[0] = self.residue_count - (self.line_length if self.format == LINES else 0)
            self.names[0] = b"\n"
            self.starts += 1
            self.names += 1
        if self.format == FASTQ:
            self.update_fastq_state()
        self.line += 1
        self.line_type, self.line_length, self.pending_delimiter = BLANK, 0, 0
        self.is_name_complete = self.is_modified_line = False
        return 0

    cdef inline int update_fastq_state(self) except -1:
        """A quality line may start with @ or +, so the qualities end at the length of the sequence."""
        if self.line_type == HEADER:
            self.fastq_state, self.read_length, self.read_line_count, self.quality_length = SEQUENCE, 0, 0, 0
        elif self.line_type == SEQUENCE:
            self.read_length += self.line_length
            self.read_line_count += 1
        elif self.line_type == SEPARATOR:
            self.fastq_state = QUALITY if self.read_length else HEADER
        elif self.line_type == QUALITY:
            self.quality_length += self.line_length
            if self.quality_length == self.read_length:
                self.fastq_state = HEADER
            elif self.quality_length > self.read_length or self.read_line_count == 1:
                raise FormatError(QUALITY_LENGTH, 0)
        return 0


cdef inline bint count_acgt_block(const uint8_t *block, int64_t *counts) noexcept nogil:
    """If the block holds only A, C, G and T in one case, add it to `counts` and return True."""
    cdef uint8_t case = block[0] & LOWERCASE_BIT, a = 0, c = 0, g = 0, t = 0, byte
    cdef int i
    for i in range(BLOCK_SIZE):
        byte = block[i] ^ case
        a += byte == b"A"
        c += byte == b"C"
        g += byte == b"G"
        t += byte == b"T"
    if a + c + g + t < BLOCK_SIZE:
        return False
    counts[ord("A") + case] += a
    counts[ord("C") + case] += c
    counts[ord("G") + case] += g
    counts[ord("T") + case] += t
    return True


cdef inline bint translate_acgt_block(uint8_t *block, const uint8_t *table) noexcept nogil:
    """If the block holds only A, C, G and T in one case, translate it and return True."""
    cdef uint8_t case = block[0] & LOWERCASE_BIT, acgt_count = 0, byte, is_a, is_c, is_g, is_t
    cdef uint8_t a = table[ord("A") + case], c = table[ord("C") + case]
    cdef uint8_t g = table[ord("G") + case], t = table[ord("T") + case]
    cdef uint8_t codes[BLOCK_SIZE]
    cdef int i
    for i in range(BLOCK_SIZE):
        byte = block[i] ^ case
        is_a, is_c, is_g, is_t = -(byte == b"A"), -(byte == b"C"), -(byte == b"G"), -(byte == b"T")
        codes[i] = is_a & a | is_c & c | is_g & g | is_t & t
        acgt_count -= is_a | is_c | is_g | is_t
    if acgt_count == BLOCK_SIZE:
        memcpy(block, codes, BLOCK_SIZE)
    return acgt_count == BLOCK_SIZE


def count_bytes(const uint8_t[::1] text):
    """Return the number of occurrences of each of the 256 byte values."""
    # Four tables avoid a store-to-load dependency in runs of equal bytes.
    cdef int64_t counts[4][256]
    cdef Py_ssize_t block, start, i, j, blocked_length = text.shape[0] // BLOCK_SIZE * BLOCK_SIZE
    memset(counts, 0, sizeof(counts))
    with nogil:
        for block in range(blocked_length // BLOCK_SIZE):
            start = block * BLOCK_SIZE
            if not count_acgt_block(&text[start], counts[0]):
                for i in range(start, start + BLOCK_SIZE, 4):
                    for j in range(4):
                        counts[j][text[i + j]] += 1
        for i in range(blocked_length, text.shape[0]):
            counts[0][text[i]] += 1
    return [counts[0][i] + counts[1][i] + counts[2][i] + counts[3][i] for i in range(256)]


def translate_bytes(uint8_t[::1] text, const uint8_t[::1] table):
    """Replace each byte by its entry in the table, in place."""
    if table.shape[0] != 256:
        raise ValueError("table must have 256 elements")
    cdef Py_ssize_t block, start, end, i
    with nogil:
        for block in range((text.shape[0] + BLOCK_SIZE - 1) // BLOCK_SIZE):
            start, end = block * BLOCK_SIZE, min((block + 1) * BLOCK_SIZE, text.shape[0])
            if end - start < BLOCK_SIZE or not translate_acgt_block(&text[start], &table[0]):
                for i in range(start, end):
                    text[i] = table[text[i]]
