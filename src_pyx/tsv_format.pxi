# Formatting of table rows. Included in the scan module, because each additional module lengthens the build.

from libc.math cimport fabs, floor, isinf, isnan, log10
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef double POWERS_OF_TEN[401]
POWERS_OF_TEN[:] = [float(f"1e{power}") for power in range(-200, 201)]


def write_rows(
    const int64_t[:, ::1] cells, const int64_t[::1] formats, const uint8_t[::1] text, int64_t row,
    uint8_t[::1] buffer, int64_t max_line_length,
):
    """Format rows from `row` on, while `buffer` has `max_line_length` bytes free.

    `cells` has shape (column_count, row_count). A column's format is 0 for integers, the number of
    significant digits for the bit patterns of doubles, and -1 for ``offset << 31 | length`` in `text`.
    Returns the index of the next row and the number of bytes written.
    """
    cdef uint8_t *cursor = &buffer[0]
    cdef int64_t column, cell
    cdef double number
    with nogil:
        while row < cells.shape[1] and cursor - &buffer[0] + max_line_length <= buffer.shape[0]:
            for column in range(cells.shape[0]):
                cell = cells[column, row]
                if formats[column] < 0:
                    cursor = write_text(cursor, <const char *> &text[cell >> 31], cell & 0x7FFFFFFF)
                elif formats[column] == 0:
                    cursor[0] = b"-"
                    cursor = write_digits(cursor + (cell < 0),
                            -<uint64_t> cell if cell < 0 else <uint64_t> cell, 1)
                else:
                    memcpy(&number, &cell, 8)
                    cursor = write_double(cursor, number, formats[column])
                cursor[0] = b"\t"
                cursor += 1
            (cursor - 1)[0] = b"\n"
            row += 1
    return row, cursor - &buffer[0]


cdef inline uint8_t *write_text(uint8_t *cursor, const char *text, int64_t length) noexcept nogil:
    memcpy(cursor, text, length)
    return cursor + length


cdef inline uint8_t *write_digits(uint8_t *cursor, uint64_t number, int min_digits) noexcept nogil:
    cdef int count = min_digits, i
    cdef uint64_t quotient = number // 10
    for i in range(1, 20):
        if not quotient:
            count = max(count, i)
            break
        quotient //= 10
    for i in range(count - 1, -1, -1):
        cursor[i] = 48 + number % 10
        number //= 10
    return cursor + count


cdef inline uint8_t *write_double(uint8_t *cursor, double number, int digits) noexcept nogil:
    """Like %g, but several times as fast and the same in every locale. Halves round away from 0."""
    if isnan(number):
        return write_text(cursor, b"NA", 2)
    cursor[0] = b"-"
    cursor += number < 0
    if isinf(number):
        return write_text(cursor, b"inf", 3)
    if number == 0:
        return write_text(cursor, b"0", 1)
    cdef int exponent = <int> floor(log10(fabs(number))), shift = digits - 1 - exponent
    # Two factors, since one power of ten could overflow.
    cdef double scaled = (
        fabs(number) * POWERS_OF_TEN[200 + shift // 2] * POWERS_OF_TEN[200 + shift - shift // 2]
    )
    cdef uint64_t significand = <uint64_t> (scaled + 0.5)
    if significand >= POWERS_OF_TEN[200 + digits]:
        significand //= 10
        exponent += 1
    cdef bint is_fixed_point = -4 <= exponent < digits
    cdef int decimals = digits - 1 - (exponent if is_fixed_point else 0)
    while decimals and significand % 10 == 0:
        significand //= 10
        decimals -= 1
    cdef uint8_t *point = write_digits(cursor, significand // <uint64_t> POWERS_OF_TEN[200 + decimals], 1)
    point[0] = b"."
    cursor = write_digits(point + 1, significand % <uint64_t> POWERS_OF_TEN[200 + decimals],
            decimals) if decimals else point
    if is_fixed_point:
        return cursor
    cursor[0], cursor[1] = 101, 45 if exponent < 0 else 43  # e- or e+
    return write_digits(cursor + 2, abs(exponent), 2)
