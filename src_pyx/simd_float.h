/* Vectors of eight floats (lanes) and of two doubles (pair), in the SIMD registers that the flags allow. */
#pragma once

#if defined(__GNUC__)
#ifdef __AVX__
#define PART_FLOATS 8
#else
#define PART_FLOATS 4
#endif
typedef float lanes_part __attribute__((vector_size(4 * PART_FLOATS), aligned(4), may_alias));
#define LANES_INLINE inline __attribute__((always_inline))
#else
#define PART_FLOATS 1
typedef float lanes_part;
#define LANES_INLINE __forceinline
#endif

/* Forced inlining specializes the kernels' loops for each constant lookup count. */
#undef CYTHON_INLINE
#define CYTHON_INLINE LANES_INLINE

#define EACH_PART for (int i = 0; i < 8 / PART_FLOATS; i++)
typedef struct { lanes_part part[8 / PART_FLOATS]; } lanes;

static LANES_INLINE lanes lanes_zero(void) { lanes a = {0}; return a; }
static LANES_INLINE lanes lanes_load(const lanes *from) { lanes a; EACH_PART a.part[i] = from->part[i]; return a; }
static LANES_INLINE void lanes_store(lanes *to, lanes a) { EACH_PART to->part[i] = a.part[i]; }
static LANES_INLINE lanes lanes_add(lanes a, lanes b) { EACH_PART a.part[i] += b.part[i]; return a; }
static LANES_INLINE lanes lanes_mul(lanes a, lanes b) { EACH_PART a.part[i] *= b.part[i]; return a; }
static LANES_INLINE lanes lanes_scale(lanes a, float b) { EACH_PART a.part[i] *= b; return a; }

/* The order of the additions is fixed, so that every build gives identical results. */
static LANES_INLINE float lanes_sum(lanes a) {
#ifdef __GNUC__
    typedef float half __attribute__((vector_size(16)));
    union { lanes vector; half halves[2]; } u = {a};
    half s = u.halves[0] + u.halves[1];
#else
    float s[4];
    for (int i = 0; i < 4; i++) s[i] = a.part[i] + a.part[i + 4];
#endif
    return (s[0] + s[2]) + (s[1] + s[3]);
}

#ifdef __GNUC__
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
static LANES_INLINE pair pair_add(pair a, pair b) { return a + b; }
static LANES_INLINE pair pair_mul(pair a, pair b) { return a * b; }
static LANES_INLINE double pair_sum(pair a) { return a[0] + a[1]; }
#else
typedef struct { double first, second; } pair;
static LANES_INLINE pair pair_add(pair a, pair b) { a.first += b.first; a.second += b.second; return a; }
static LANES_INLINE pair pair_mul(pair a, pair b) { a.first *= b.first; a.second *= b.second; return a; }
static LANES_INLINE double pair_sum(pair a) { return a.first + a.second; }
#endif
static LANES_INLINE pair pair_of(double first, double second) { pair a = {first, second}; return a; }
static LANES_INLINE pair pair_load(const double *from) { return *(const pair *) from; }
static LANES_INLINE void pair_store(double *to, pair a) { *(pair *) to = a; }
static LANES_INLINE pair pair_scale(pair a, double b) { return pair_mul(a, pair_of(b, b)); }

/* Denormal odds are negligible, and slow on x86. The mode is thread state, so callers must restore it. */
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
static LANES_INLINE unsigned flush_denormals(void) { unsigned mode = _mm_getcsr(); _mm_setcsr(mode | 0x8040); return mode; }
static LANES_INLINE void restore_denormals(unsigned mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__) /* Denormals are fast here, but flushing them makes results identical to x86. */
static LANES_INLINE void restore_denormals(unsigned mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long long) mode) : "memory");
}
static LANES_INLINE unsigned flush_denormals(void) {
    unsigned long long mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    restore_denormals((unsigned) mode | 1u << 24);
    return (unsigned) mode;
}
#else
static LANES_INLINE unsigned flush_denormals(void) { return 0; }
static LANES_INLINE void restore_denormals(unsigned mode) { (void) mode; }
#endif
