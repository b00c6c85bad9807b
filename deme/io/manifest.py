"""The manifest of an output directory: the name and checksum of each file that deme wrote there."""

import json
import zlib
from pathlib import Path

MANIFEST_NAME = ".deme-files.json"


def compute_checksum(file: Path) -> str | None:
    """Return ``"SIZE:CRC32"`` for a regular file, and None for anything else."""
    if file.is_symlink() or not file.is_file():
        return None
    crc = 0
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
        return f"{stream.tell()}:{crc:08x}"


def read_manifest(directory: Path) -> dict[str, str]:
    """Return the recorded checksum of each listed file that exists. A damaged manifest lists none."""
    try:
        manifest = dict(json.loads((directory / MANIFEST_NAME).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return {}
    return {file.name: manifest[file.name] for file in directory.iterdir() if file.name in manifest}
