"""Write docs/images/report.png, a screenshot of the report of `deme example`.

Usage: python scripts/capture_report.py        (needs chromium and Pillow)
"""

import subprocess
import tempfile
from pathlib import Path

from PIL import Image

import deme

IMAGE = Path(__file__).resolve().parent.parent / "docs" / "images" / "report.png"
WIDTH, HEIGHT = 1050, 1390

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        deme.example(Path(directory, "example"))
        page = Path(directory, "example", "result", "report.html")
        flags = [
            "--headless",
            "--force-device-scale-factor=1.5",
            "--no-sandbox",
            "--hide-scrollbars",
            f"--window-size={WIDTH},{HEIGHT}",
        ]
        subprocess.run(["chromium", *flags, f"--screenshot={IMAGE}", page.as_uri()], check=True)
    Image.open(IMAGE).convert("RGB").quantize(256).save(IMAGE, optimize=True)
