"""Compile every src_pyx/NAME.pyx into deme.kernels.NAME. The rest of the build is in pyproject.toml."""

import os
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

SOURCE_DIRECTORY = Path("src_pyx")
IS_UNIVERSAL = sysconfig.get_platform().endswith("universal2")  # macOS: x86-64 and arm64 in one file
IS_X86 = IS_UNIVERSAL or sysconfig.get_platform().endswith(("x86_64", "amd64"))
HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
JOB_COUNT = min(os.process_cpu_count() or 1, 8)
# Cython's memoryview code, compiled once and not into every kernel.
SHARED_MODULE = "deme.kernels._cython"


class BuildKernels(build_ext):
    """Adds the flags that depend on the compiler."""

    def build_extensions(self) -> None:
        is_msvc = self.compiler.compiler_type == "msvc"
        # Fused multiply-adds would make results depend on the instruction set.
        flags = ["/O2", "/fp:precise"] if is_msvc else ["-ffp-contract=off", "-fno-math-errno"]
        if not is_msvc and "-fsanitize" not in os.environ.get("CFLAGS", ""):
            flags += ["-O3", "-g0"]
        avx2 = ["/arch:AVX2"] if is_msvc else ["-Xarch_x86_64", "-mavx2"] if IS_UNIVERSAL else ["-mavx2"]
        openmp = self.select_openmp_flags(["/openmp"] if is_msvc else ["-fopenmp"])
        for extension in self.extensions:
            extension.extra_compile_args = flags + openmp
            extension.extra_link_args = [] if is_msvc else openmp
            if extension.name.endswith("_avx2"):
                extension.extra_compile_args += avx2
        super().build_extensions()

    def select_openmp_flags(self, flags: list[str]) -> list[str]:
        """Return `flags` if OpenMP links, else none. DEME_OPENMP=0 disables OpenMP, and 1 requires it."""
        setting = os.environ.get("DEME_OPENMP")
        if setting != "0" and self.can_link_with(flags):
            return flags
        if setting == "1":
            raise LinkError("DEME_OPENMP is 1, but the compiler cannot build with OpenMP")
        return []

    def can_link_with(self, flags: list[str]) -> bool:
        """Link a probe as a shared object, because linking an executable would ignore LDFLAGS."""
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "probe.c")
            source.write_text("#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(source)], output_dir=directory, extra_postargs=flags)
                self.compiler.link_shared_object(
                    objects, "probe.so", output_dir=directory, extra_postargs=flags
                )
            except CompileError, LinkError:
                return False
        return True


def create_extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=[str(SOURCE_DIRECTORY)],
        define_macros=[("Py_LIMITED_API", "0x030F0000")] if HAS_STABLE_ABI else [],
        py_limited_api=HAS_STABLE_ABI,
    )


# Cython's worker processes may import this file.
if __name__ == "__main__":
    kernels = [
        create_extension(f"deme.kernels.{source.stem}", source.as_posix())
        for source in sorted(SOURCE_DIRECTORY.glob("*.pyx"))
        if IS_X86 or not source.stem.endswith("_avx2")
    ]
    setup(
        ext_modules=cythonize(
            [create_extension(SHARED_MODULE, "_cython.c"), *kernels],
            build_dir="build",
            include_path=[str(SOURCE_DIRECTORY)],
            nthreads=JOB_COUNT,
            shared_utility_qualified_name=SHARED_MODULE,
            compiler_directives={
                "language_level": 3,
                "boundscheck": False,
                "wraparound": False,
                "initializedcheck": False,
                "cdivision": True,
            },
        ),
        cmdclass={"build_ext": BuildKernels},
        options={
            # Cached objects in build/ may come from another compiler or other flags.
            "build_ext": {"parallel": JOB_COUNT, "force": True},
            "bdist_wheel": {"py_limited_api": "cp315"} if HAS_STABLE_ABI else {},
        },
    )
