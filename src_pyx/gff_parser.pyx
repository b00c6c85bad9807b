"""Tokenizer for GTF and GFF3, which reduces each gene model row to integers."""

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, memcmp, strlen

cpdef enum:
    # Feature roles. A canonical transcript is one that the annotation marks as its gene's representative.
    IGNORED, REGION, GENE, TRANSCRIPT, CANONICAL_TRANSCRIPT, EXON, CDS, INTRON

cpdef enum:
    # Columns of the output.
    ROLE, CHROMOSOME, START, END, IS_REVERSE, TRANSCRIPT_ID, GENE_ID, COLUMN_COUNT

cdef enum:
    GFF_COLUMN_COUNT = 9
    MAX_COORDINATE_DIGITS = 10
    ROLE_CACHE_SIZE = 61

cdef struct Span:
    const char* start
    Py_ssize_t size


cdef inline const char* find_byte(const char* start, const char* end, char byte) noexcept:
    """Return the first `byte` from `start` on, or `end`."""
    cdef const char* found = <const char*>memchr(start, byte, end - start) if start < end else NULL
    return found if found else end


cdef inline bint is_key(const char* start, const char* end, const char* key, Py_ssize_t size) noexcept:
    return end - start == size and memcmp(start, key, size) == 0


cdef bint contains(Span text, const char* word) noexcept:
    cdef Py_ssize_t size = strlen(word)
    cdef const char* end = text.start + text.size
    cdef const char* position = find_byte(text.start, end, word[0])
    while end - position >= size:
        if memcmp(position, word, size) == 0:
            return True
        position = find_byte(position + 1, end, word[0])
    return False


cdef bint is_canonical(Span attributes) noexcept:
    return (
        contains(attributes, b"Ensembl_canonical")
        or contains(attributes, b"MANE_Select")
        or contains(attributes, b"MANE Select")
        or contains(attributes, b"RefSeq Select")
    )


cdef int64_t parse_coordinate(Span cell) except -1:
    cdef int64_t value = 0
    cdef Py_ssize_t i
    cdef bint is_valid = 0 < cell.size <= MAX_COORDINATE_DIGITS
    for i in range(cell.size if is_valid else 0):
        is_valid &= b"0" <= cell.start[i] <= b"9"
        value = 10 * value + cell.start[i] - 48
    if not is_valid or value >> 32:
        text = cell.start[: min(cell.size, 40)].decode("utf-8", "replace")
        raise ValueError(f"a coordinate must be an integer from 1 to 4,294,967,295, not {text!r}")
    return value


cdef bint find_identifiers(Span attributes, bint needs_id, Span* own, Span* parent) noexcept:
    """Find transcript_id and gene_id, or ID and Parent. Return whether the attributes are GTF's."""
    cdef const char* position = attributes.start
    cdef const char* end = attributes.start + attributes.size
    cdef const char* key
    cdef const char* key_end
    cdef const char* value
    cdef const char* value_end
    cdef bint is_gtf = False
    own.start = parent.start = NULL
    own.size = parent.size = 0
    while position < end and not (parent.start and (own.start or not (needs_id or is_gtf))):
        while position < end and position[0] == b" ":
            position += 1
        key = position
        while position < end and position[0] not in b"= ;":
            position += 1
        key_end, value = position, position + 1
        if value >= end:
            break
        if key_end[0] == b" " and value[0] == b'"':
            value += 1
            value_end = find_byte(value, end, b'"')
            position = find_byte(value_end, end, b";") + 1
        else:
            value_end = find_byte(key_end, end, b";")
            position = value_end + 1
        if key_end[0] == b"=":
            if is_key(key, key_end, b"ID", 2):
                own[0] = Span(value, value_end - value)
            elif is_key(key, key_end, b"Parent", 6):
                parent[0] = Span(value, value_end - value)
        elif key_end[0] == b" ":
            if is_key(key, key_end, b"transcript_id", 13):
                own[0], is_gtf = Span(value, value_end - value), True
            elif is_key(key, key_end, b"gene_id", 7):
                parent[0], is_gtf = Span(value, value_end - value), True
    return is_gtf


@cython.final
cdef class FeatureParser:
    """Parser state across the chunks of one file.

    `get_role` maps a feature type, as bytes, to its role. `strings` maps each identifier and chromosome
    name to its index, with 0 for the empty string. `gene_attributes` and `region_attributes` map the index
    of a gene and of a chromosome to the attribute column of its first row.
    """

    cdef readonly dict strings, gene_attributes, region_attributes
    cdef readonly Py_ssize_t line_number
    cdef readonly bint is_finished
    cdef object get_role
    cdef dict roles
    cdef bytearray rows
    cdef Py_ssize_t row_count
    # Consecutive rows mostly repeat their chromosome, transcript and gene.
    cdef Span cached_spans[COLUMN_COUNT]
    cdef uint32_t cached_indices[COLUMN_COUNT]
    cdef Span cached_types[ROLE_CACHE_SIZE]
    cdef int cached_roles[ROLE_CACHE_SIZE]
    cdef uint32_t last_gene

    def __init__(self, get_role):
        self.get_role, self.roles = get_role, {}
        self.strings, self.gene_attributes, self.region_attributes = {b"": 0}, {}, {}

    def parse(self, bytes chunk):
        """Return the rows of whole lines as a uint32 buffer, or raise ValueError at `line_number`."""
        cdef const char* line = chunk
        cdef const char* end = line + len(chunk)
        cdef const char* line_end
        cdef int column
        for column in range(COLUMN_COUNT):
            self.cached_spans[column].size = -1
        for column in range(ROLE_CACHE_SIZE):
            self.cached_types[column].size = -1
        self.rows, self.row_count = bytearray(1 << 16), 0
        while line < end and not self.is_finished:
            line_end = find_byte(line, end, b"\n")
            self.line_number += 1
            if line[0] == b">":  # GFF3 may end with the genome's sequence
                self.is_finished = True
            elif line[0] != b"#":
                self.parse_line(line, line_end - (line_end > line and (line_end - 1)[0] == b"\r"))
            line = line_end + 1
        return self.rows[: self.row_count * COLUMN_COUNT * sizeof(uint32_t)]

    cdef int parse_line(self, const char* line, const char* end) except -1:
        cdef Span cells[GFF_COLUMN_COUNT]
        cdef Span own, parent
        cdef uint32_t row[COLUMN_COUNT]
        cdef const char* position = line
        cdef const char* separator
        cdef int column, role
        cdef bint is_gtf
        cdef bytes text
        for column in range(GFF_COLUMN_COUNT):
            if position > end:
                text = line[: end - line]
                if not text.strip() or text.startswith((b"track", b"browser")):
                    return 0
                raise ValueError(f"expected the 9 tab-separated columns of GTF or GFF3, not {column}")
            separator = find_byte(position, end, b"\t")
            cells[column] = Span(position, separator - position)
            position = separator + 1
        role = self.find_role(cells[2])
        if role == IGNORED:
            return 0
        row[CHROMOSOME] = self.intern(cells[0], CHROMOSOME)
        if role == REGION:
            self.region_attributes.setdefault(row[CHROMOSOME], cells[8].start[: cells[8].size])
            return 0
        row[START], row[END] = max(parse_coordinate(cells[3]), 1) - 1, parse_coordinate(cells[4])
        if row[END] < row[START]:
            raise ValueError("the end is less than the start")
        row[IS_REVERSE] = cells[6].size == 1 and cells[6].start[0] == b"-"
        is_gtf = find_identifiers(cells[8], role < EXON, &own, &parent)
        row[ROLE] = role
        if role == TRANSCRIPT and is_canonical(cells[8]):
            row[ROLE] = CANONICAL_TRANSCRIPT
        if not is_gtf and role >= EXON and parent.size:  # a part of one or more transcripts
            row[GENE_ID], position = 0, parent.start
            while position < parent.start + parent.size:
                separator = find_byte(position, parent.start + parent.size, b",")
                row[TRANSCRIPT_ID] = self.intern(Span(position, separator - position), TRANSCRIPT_ID)
                self.append_row(row)
                position = separator + 1
            return 0
        # A gene is also its own transcript, and a transcript or CDS without a parent is also a gene.
        if not parent.size or (role == GENE and not is_gtf):
            parent = own
            role = GENE if role <= TRANSCRIPT or role == CDS or is_gtf else IGNORED
        elif not own.size:
            own = parent
        if parent.size and role != IGNORED:
            row[TRANSCRIPT_ID], row[GENE_ID] = self.intern(own, TRANSCRIPT_ID), self.intern(parent, GENE_ID)
            if (is_gtf or role == GENE) and row[GENE_ID] != self.last_gene:
                self.last_gene = row[GENE_ID]
                self.gene_attributes.setdefault(row[GENE_ID], cells[8].start[: cells[8].size])
            self.append_row(row)
        return 0

    cdef int find_role(self, Span text) except -1:
        # The length and the first byte tell the frequent types apart.
        cdef int slot = (7 * text.size + <unsigned char>text.start[0]) % ROLE_CACHE_SIZE
        cdef Span cached = self.cached_types[slot]
        if not is_key(text.start, text.start + text.size, cached.start, cached.size):
            feature_type = text.start[: text.size]
            if feature_type not in self.roles:
                self.roles[feature_type] = self.get_role(feature_type)
            self.cached_types[slot], self.cached_roles[slot] = text, self.roles[feature_type]
        return self.cached_roles[slot]

    cdef int64_t intern(self, Span text, int column) except -1:
        cdef Span cached = self.cached_spans[column]
        if not is_key(text.start, text.start + text.size, cached.start, cached.size):
            self.cached_indices[column] = self.strings.setdefault(text.start[: text.size], len(self.strings))
            self.cached_spans[column] = text
        return self.cached_indices[column]

    cdef int append_row(self, const uint32_t* row) except -1:
        cdef int column
        cdef uint32_t* values
        if (self.row_count + 1) * COLUMN_COUNT * sizeof(uint32_t) > <size_t>len(self.rows):
            self.rows *= 2
        values = <uint32_t*><char*>self.rows
        for column in range(COLUMN_COUNT):
            values[self.row_count * COLUMN_COUNT + column] = row[column]
        self.row_count += 1
        return 0
