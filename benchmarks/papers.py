"""Regenerate the experiments of the two papers, as figures and a table of claims.

    python benchmarks/papers.py [--data FOLDER] [--out out/papers] [PART...]

Without --data it uses generated images and scikit-image's CC0 samples alone.
"""

import argparse
from pathlib import Path

from experiments import (
    gaussian_fields,
    grey_level,
    noise_theory,
    random_phase,
    spectral_histograms,
    texture,
)
from experiments.notebook import Notebook

PARTS = {
    "phase": random_phase,
    "noise": noise_theory,
    "fields": gaussian_fields,
    "grey": grey_level,
    "texture": texture,
    "histograms": spectral_histograms,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, help="the folder of public images")
    parser.add_argument("--out", type=Path, default=Path("out/papers"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    notebook = Notebook(arguments.out, arguments.data)
    for name in arguments.parts or PARTS:
        PARTS[name].run(notebook)
    (arguments.out / "claims.md").write_text(notebook.table(), encoding="utf-8")
    print(notebook.table())


if __name__ == "__main__":
    main()
