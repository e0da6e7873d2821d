"""Time `texseg segment` as a whole process, beside a Python that only imports NumPy.

python benchmarks/command_line.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from texseg import io, synth

SIDE = 512
ROUNDS = 7
FILES = 40


def example(bands: int) -> np.ndarray:
    """Return a mosaic of five textures."""
    rng = np.random.default_rng(0)
    layout = synth.voronoi_layout(SIDE, 5, spread=8, rng=rng)
    textures = [
        synth.impulse_texture(SIDE, width=2 + n, eccentricity=3, direction=70 * n, rng=rng)
        for n in range(5)
    ]
    colours = [t[..., None] * rng.uniform(0.7, 1, bands) for t in textures]
    return synth.mosaic(layout, colours).squeeze().clip(0, 255).astype(np.uint8)


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    segment = [sys.executable, "-m", "texseg", "segment", "--overwrite"]
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "segment, grey": [*segment, "grey.png"],
        "segment, RGB": [*segment, "rgb.png"],
        "segment, RGB, with an overlay": [*segment, "rgb.png", "--overlay", "overlay.png"],
        f"segment, {FILES} RGB files": [*segment, "many", "-o", "labels"],
        "the same on one thread": [*segment, "many", "-o", "labels", "--threads", "1"],
    }
    with tempfile.TemporaryDirectory() as folder:
        io.write_image(Path(folder, "grey.png"), example(1))
        io.write_image(Path(folder, "rgb.png"), example(3))
        Path(folder, "many").mkdir()
        for number in range(FILES):
            Path(folder, "rgb.png").copy(Path(folder, "many", f"{number}.png"))
        rounds = [[seconds(c, folder) for c in commands.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"| {SIDE} x {SIDE} PNG | Median ms | Over `import numpy` |\n|---|---|---|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| {name} | {median * 1e3:.0f} | {median / medians[0]:.2f} |")
    print(f"Side by side, the files take 1 / {medians[-1] / medians[-2]:.2f} of one thread's time.")


if __name__ == "__main__":
    main()
