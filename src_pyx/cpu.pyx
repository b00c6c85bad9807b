"""Detection of instruction sets, and settings of the C runtime. Built without instruction-set flags."""

cdef extern from *:
    """
    #if defined(_M_X64)
    #include <intrin.h>
    #define DEME_CPUID(leaf, r) __cpuidex((int *) r, leaf, 0)
    #define DEME_XCR0(low) low = (unsigned) _xgetbv(0)
    #elif defined(__x86_64__)
    #include <cpuid.h>
    #define DEME_CPUID(leaf, r) __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3])
    #define DEME_XCR0(low) __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx")
    #endif

    #ifdef _OPENMP
    #include <omp.h>
    #define deme_start_openmp() (void) omp_get_max_threads()
    #else
    #define deme_start_openmp()
    #endif

    #ifdef __GLIBC__
    #include <malloc.h>
    #define deme_tune_malloc(map, top) mallopt(M_MMAP_THRESHOLD, map), mallopt(M_TRIM_THRESHOLD, top)
    #else
    #define deme_tune_malloc(map, top)
    #endif

    static int deme_has_avx2(void) {
    #ifdef DEME_CPUID
        const unsigned osxsave_and_avx = 3u << 27, xmm_and_ymm = 6, avx2 = 1u << 5;
        unsigned r[4], xcr0;
        DEME_CPUID(0, r);
        if (r[0] < 7) return 0;
        DEME_CPUID(1, r);
        if ((r[2] & osxsave_and_avx) != osxsave_and_avx) return 0;
        DEME_XCR0(xcr0);
        DEME_CPUID(7, r);
        return (xcr0 & xmm_and_ymm) == xmm_and_ymm && (r[1] & avx2);
    #else
        return 0;
    #endif
    }
    """
    bint deme_has_avx2()
    void deme_start_openmp()
    void deme_tune_malloc(int mmap_threshold, int trim_threshold)

deme_start_openmp()
cdef bint HAS_AVX2 = deme_has_avx2()


def has_avx2():
    """Return whether AVX2 instructions can run."""
    return HAS_AVX2


def retain_freed_memory():
    """Make glibc reuse freed blocks of up to 32 MB, so that temporary arrays cause fewer page faults."""
    deme_tune_malloc(32 << 20, 128 << 20)
