"""Phase fractions of a folder of micrographs, from strokes on two of them."""

import csv
import subprocess
import sys
from pathlib import Path

import specimens

folder = Path("out/steel")
specimens.steel(folder)

for command in [
    "fit scans/1.png scans/2.png --seeds strokes --names 1=ferrite,2=pearlite -o steel.model",
    "segment scans --model steel.model --pixel-size 0.5um -o labels"
    " --table phases.csv --regions colonies.csv --report report.html",
]:
    texseg = [sys.executable, "-m", "texseg"]
    subprocess.run([*texseg, *command.split(), "--overwrite"], cwd=folder, check=True)

with open(folder / "phases.csv", encoding="utf-8-sig", newline="") as file:
    pearlite = [row for row in csv.DictReader(file) if row["name"] == "pearlite"]
for row in pearlite:
    print(f"{row['file']}: {float(row['share']):.1%} pearlite, in {row['regions']} colonies")
