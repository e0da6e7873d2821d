"""Time every feature through Python, C and the command line, on one thread, and list the gaps.

It needs no data: each run draws new images, unless it is given a seed.
"""

import argparse
import random
import tempfile
import warnings
from pathlib import Path

import baselines
from interfaces import in_c, in_python, in_shell
from interfaces.forms import COMMON, FORMS, LARGE, draw
from timing import Measurement, best_ms

import texseg

INTERFACES = {"Python": in_python, "C": in_c, "shell": in_shell}
MOST_GAP = 2  # for a dtype, layout or mask
GAPS_SHOWN = 12

Table = dict[str, dict[str, Measurement]]  # by feature, then by form


def per_pixel(row: dict[str, Measurement], form: str) -> float:
    return 1e6 * row[form].ms / FORMS[form].pixels


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def print_table(table: Table, forms: list[str], peers: dict[str, tuple[str, float]]) -> None:
    print(f"| Feature | {' | '.join(forms)} | Memory | Peer |\n{'|---' * (len(forms) + 3)}|")
    for feature, row in table.items():
        cells = [figure(per_pixel(row, form)) if form in row else "" for form in forms]
        cells.append(figure(row[LARGE].peak / FORMS[LARGE].pixels) if LARGE in row else "")
        name, ms = peers.get(feature, ("", 0))
        cells.append(f"{name}: {figure(ms / row[COMMON].ms)}" if name else "")
        print(f"| {feature} | {' | '.join(cells)} |")


def print_gaps(tables: dict[str, Table]) -> None:
    """Compare each cost a pixel and band with the common case, at the same size or a larger."""
    common, gaps = FORMS[COMMON], []
    for interface, table in tables.items():
        for feature, row in table.items():
            for name in row:
                form = FORMS[name]
                if form.bands >= common.bands and form.pixels > common.pixels // 2:
                    gap = per_pixel(row, name) / per_pixel(row, COMMON) * common.bands / form.bands
                    bounded = (form.shape, form.classes, form.is_fine) == (
                        common.shape,
                        common.classes,
                        False,
                    )
                    gaps.append((gap, f"{interface} | {feature} | {name}", bounded))
    print("\n| Interface | Feature | Form | Over the common case, a band |\n|---|---|---|---|")
    for rank, (gap, names, bounded) in enumerate(sorted(gaps, reverse=True)):
        if (short := bounded and gap > MOST_GAP) or rank < GAPS_SHOWN:
            print(f"| {names} | {gap:.1f}{' SHORT' * short} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    forms = list(dict.fromkeys([COMMON, *options.forms]))
    tables: dict[str, Table] = {name: {} for name in options.interfaces}
    baselines.use_one_thread()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        listed = in_python.peers(draw(FORMS[COMMON], options.seed), folder)
        peers = {feature: (peer, best_ms(run, 0.05)) for feature, (peer, run) in listed.items()}
        for form in forms:
            scene = draw(FORMS[form], options.seed)
            for interface, table in tables.items():
                for found in INTERFACES[interface].measure_all(scene, folder, form == LARGE):
                    table.setdefault(found.name, {})[form] = found
    print(f"Seed {options.seed}. Nanoseconds a pixel. Memory is the peak in bytes a pixel at")
    print(f"{LARGE}, outputs included. Peer is its time over ours at {COMMON}.")
    for interface, table in tables.items():
        print(f"\n## {interface}\n")
        # The peers run in this process, so they do not pay for starting one.
        print_table(table, forms, {} if interface == "shell" else peers)
    print_gaps(tables)


if __name__ == "__main__":
    main()
