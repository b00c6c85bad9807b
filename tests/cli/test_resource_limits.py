import gzip
import os

import pytest

from tests.processes import requires_linux


def limit_address_space_to_1_gib():
    resource = pytest.importorskip("resource")
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@requires_linux
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer reserves terabytes")
@pytest.mark.parametrize(
    ("command", "unit", "expected"),
    [
        ("find", b"A", " bomb"),
        ("find", b">\n", "limit of 25,000,000 sequences"),
        ("match", b"A", "larger than the limit"),
    ],
)
def test_decompression_bomb_is_rejected_within_1_gib(run_deme, tmp_path, command, unit, expected):
    path = tmp_path / "input.gz"
    path.write_bytes(gzip.compress(b">a\n") + gzip.compress(unit * (1 << 22)) * 2500)
    process = run_deme(command, path.name, "-o", "out", cwd=tmp_path, preexec_fn=limit_address_space_to_1_gib)
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert expected in process.stderr
    assert list(tmp_path.iterdir()) == [path]
