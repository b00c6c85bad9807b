# Elementary functions. Unlike calls to libm, the compiler vectorizes loops over these.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from "simd_float.h" nogil:
    ctypedef struct lanes:
        pass
    lanes lanes_zero()
    lanes lanes_load(const lanes*)
    lanes lanes_add(lanes, lanes)
    lanes lanes_mul(lanes, lanes)
    float lanes_sum(lanes)

cdef enum:
    LANE_COUNT = 8
    SUMMED_VECTOR_COUNT = 32  # vectors that are added in single precision


cdef inline float compute_logistic(float x) noexcept nogil:
    """Return 1 / (1 + exp(-x)), to a relative error of 1e-6. x counts up to a magnitude of 80."""
    cdef float shifted, fraction, scale
    cdef uint32_t bits, magnitude
    # The limit is applied to the bits, because GCC does not vectorize a comparison that can trap.
    memcpy(&bits, &x, 4)
    magnitude = min(bits & 0x7FFFFFFFU, 0x42A00000U)
    bits = bits & 0x80000000U | magnitude
    memcpy(&x, &bits, 4)
    # exp(-x) = 2 ** n * 2 ** fraction. Adding 1.5 * 2 ** 23 rounds to the integer n in the low bits.
    x *= <float>-1.4426950408889634
    shifted = x + <float>12582912.0
    fraction = x - (shifted - <float>12582912.0)
    memcpy(&bits, &shifted, 4)
    bits = bits + 127 << 23
    memcpy(&scale, &bits, 4)
    scale *= <float>1 + fraction * (<float>0.69314718 + fraction * (<float>0.24022651 + fraction * (
        <float>0.05550411 + fraction * (<float>0.00961813 + fraction * (
            <float>0.00133336 + fraction * <float>0.00015404
        ))
    )))
    return <float>1 / (<float>1 + scale)


cdef inline float compute_log(double x) noexcept nogil:
    """Return log(x) for a positive, normal x, in single precision."""
    cdef uint64_t bits
    cdef float mantissa, ratio, square
    # x = 2 ** exponent * mantissa, with the mantissa from sqrt(0.5) to sqrt(2).
    memcpy(&bits, &x, 8)
    bits += 0x00095F6200000000ULL
    cdef int32_t exponent = <int32_t>(bits >> 52) - 1023
    cdef uint32_t mantissa_bits = (<uint32_t>(bits >> 29) & 0x7FFFFFU) + 0x3F3504F0U
    memcpy(&mantissa, &mantissa_bits, 4)
    ratio = (mantissa - <float>1) / (mantissa + <float>1)
    square = ratio * ratio
    return <float>exponent * <float>0.69314718 + ratio * (
        <float>2 + square * (<float>0.66666667 + square * (<float>0.39997 + square * <float>0.29240))
    )


cdef double sum_products(const float* a, const float* b, const float* c, Py_ssize_t count) noexcept nogil:
    """Return the sum of a * b * c. `count` must be a multiple of LANE_COUNT."""
    cdef double total = 0
    cdef lanes sums
    cdef Py_ssize_t start = 0, index
    count //= LANE_COUNT
    while start < count:
        sums = lanes_zero()
        for index in range(start, min(start + SUMMED_VECTOR_COUNT, count)):
            sums = lanes_add(sums, lanes_mul(
                lanes_mul(lanes_load(<const lanes*>a + index), lanes_load(<const lanes*>b + index)),
                lanes_load(<const lanes*>c + index),
            ))
        total, start = total + lanes_sum(sums), start + SUMMED_VECTOR_COUNT
    return total
