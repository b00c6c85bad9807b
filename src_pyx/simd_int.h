/* Integer vectors for the scan kernels.
 *
 * bytes_t: BYTES unsigned bytes, with lookup in a 16-entry table and saturating addition.
 * totals_t: a 16-bit accumulator for each byte of a bytes_t.
 * row_t: 32 bytes, as 8 int32 (ints_*) or as 16 uint16 with saturating addition (shorts_*).
 */
#pragma once
#include <stdint.h>
#include <string.h>

/* bytes_below_255 sets bit i * BYTES_BITS for each byte i that is below 255.
 * totals_exceed gives 255 where the total exceeds `limit`, and 0 elsewhere. */
#if defined(__AVX2__)
#include <immintrin.h>
enum { BYTES = 32, BYTES_BITS = 1 };
typedef __m256i bytes_t;
#define bytes_zero() _mm256_setzero_si256()
#define bytes_load(from) _mm256_loadu_si256((const __m256i *) (from))
#define bytes_low_nibbles(a) _mm256_and_si256(a, _mm256_set1_epi8(15))
#define bytes_table(from) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) (from)))
#define bytes_look_up(table, keys) _mm256_shuffle_epi8(table, keys)
#define bytes_add(a, b) _mm256_adds_epu8(a, b)
#define bytes_min(a, b) _mm256_min_epu8(a, b)
#define bytes_below_255(a) (~(uint32_t) _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, _mm256_set1_epi8(-1))))
/* pairs = even + 256 * odd (mod 65536), which saves masking the even bytes in each addition. */
typedef struct { __m256i pairs, odd; } totals_t;
static inline totals_t totals_zero(void) {
    totals_t zero = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    return zero;
}
static inline totals_t totals_add(totals_t totals, bytes_t a) {
    totals.pairs = _mm256_add_epi16(totals.pairs, a);
    totals.odd = _mm256_add_epi16(totals.odd, _mm256_srli_epi16(a, 8));
    return totals;
}
static inline bytes_t totals_exceed(totals_t totals, int limit) {
    __m256i limits = _mm256_set1_epi16((short) limit), ones = _mm256_set1_epi16(1);
    __m256i even = _mm256_sub_epi16(totals.pairs, _mm256_slli_epi16(totals.odd, 8));
    __m256i even_flags = _mm256_min_epu16(_mm256_subs_epu16(even, limits), ones);
    __m256i odd_flags = _mm256_min_epu16(_mm256_subs_epu16(totals.odd, limits), ones);
    __m256i flags = _mm256_or_si256(even_flags, _mm256_slli_epi16(odd_flags, 8));
    return _mm256_cmpeq_epi8(flags, _mm256_set1_epi8(1));
}

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
enum { BYTES = 16, BYTES_BITS = 4 };
typedef uint8x16_t bytes_t;
#define bytes_zero() vdupq_n_u8(0)
#define bytes_load(from) vld1q_u8(from)
#define bytes_low_nibbles(a) vandq_u8(a, vdupq_n_u8(15))
#define bytes_table(from) vld1q_u8(from)
#define bytes_look_up(table, keys) vqtbl1q_u8(table, keys)
#define bytes_add(a, b) vqaddq_u8(a, b)
#define bytes_min(a, b) vminq_u8(a, b)
static inline uint64_t bytes_below_255(bytes_t a) {
    uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(vcltq_u8(a, vdupq_n_u8(255))), 4);
    return vget_lane_u64(vreinterpret_u64_u8(nibbles), 0) & 0x1111111111111111u;
}
typedef struct { uint16x8_t low, high; } totals_t;
static inline totals_t totals_zero(void) {
    totals_t zero = {vdupq_n_u16(0), vdupq_n_u16(0)};
    return zero;
}
static inline totals_t totals_add(totals_t totals, bytes_t a) {
    totals.low = vaddw_u8(totals.low, vget_low_u8(a));
    totals.high = vaddw_u8(totals.high, vget_high_u8(a));
    return totals;
}
static inline bytes_t totals_exceed(totals_t totals, int limit) {
    uint16x8_t limits = vdupq_n_u16((uint16_t) limit);
    return vcombine_u8(vmovn_u16(vcgtq_u16(totals.low, limits)), vmovn_u16(vcgtq_u16(totals.high, limits)));
}

#else /* Scalar: one byte in an int, whose sums need no saturation. */
enum { BYTES = 1, BYTES_BITS = 1 };
typedef union { int sum; const uint8_t *table; } bytes_t;
static inline bytes_t bytes_of(int sum) { bytes_t a; a.sum = sum; return a; }
static inline bytes_t bytes_table(const uint8_t *from) { bytes_t a; a.table = from; return a; }
#define bytes_zero() bytes_of(0)
#define bytes_load(from) bytes_of(*(from))
#define bytes_low_nibbles(a) bytes_of((a).sum & 15)
#define bytes_look_up(from, keys) bytes_of((from).table[(keys).sum])
#define bytes_add(a, b) bytes_of((a).sum + (b).sum)
#define bytes_min(a, b) ((a).sum < (b).sum ? (a) : (b))
#define bytes_below_255(a) ((a).sum < 255)
typedef bytes_t totals_t;
#define totals_zero() bytes_of(0)
#define totals_add(totals, a) bytes_add(totals, a)
#define totals_exceed(totals, limit) bytes_of((totals).sum > (limit) ? 255 : 0)
#endif

/* ints_select_less gives `value` where a < b, and `fallback` elsewhere. */
#if defined(__AVX2__)
typedef __m256i row_t;
#define row_load(from) _mm256_loadu_si256((const __m256i *) (from))
#define row_store(to, a) _mm256_storeu_si256((__m256i *) (to), a)
#define ints_of(value) _mm256_set1_epi32(value)
#define ints_add(a, b) _mm256_add_epi32(a, b)
#define ints_min(a, b) _mm256_min_epi32(a, b)
#define ints_select_less(a, b, value, fallback) \
    _mm256_blendv_epi8(fallback, ints_of(value), _mm256_cmpgt_epi32(b, a))
#define shorts_add(a, b) _mm256_adds_epu16(a, b)
#define shorts_min(a, b) _mm256_min_epu16(a, b)
#else
typedef union { int32_t ints[8]; uint16_t shorts[16]; } row_t;
#define INTS(value) { row_t r; for (int i = 0; i < 8; i++) r.ints[i] = value; return r; }
#define SHORTS(value) { row_t r; for (int i = 0; i < 16; i++) r.shorts[i] = value; return r; }
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
static inline row_t row_load(const void *from) { row_t r; memcpy(&r, from, sizeof r); return r; }
static inline void row_store(void *to, row_t a) { memcpy(to, &a, sizeof a); }
static inline row_t ints_of(int32_t value) INTS(value)
static inline row_t ints_add(row_t a, row_t b) INTS(a.ints[i] + b.ints[i])
static inline row_t ints_min(row_t a, row_t b) INTS(MINIMUM(a.ints[i], b.ints[i]))
static inline row_t ints_select_less(row_t a, row_t b, int32_t value, row_t fallback)
    INTS(a.ints[i] < b.ints[i] ? value : fallback.ints[i])
static inline row_t shorts_add(row_t a, row_t b)
    SHORTS(b.shorts[i] + MINIMUM(a.shorts[i], (uint16_t) ~b.shorts[i]))
static inline row_t shorts_min(row_t a, row_t b) SHORTS(MINIMUM(a.shorts[i], b.shorts[i]))
#endif

#ifdef _MSC_VER
#include <intrin.h>
static inline int lowest_bit(uint64_t bits) { unsigned long i; _BitScanForward64(&i, bits); return (int) i; }
#else
#define lowest_bit(bits) __builtin_ctzll(bits)
#endif
