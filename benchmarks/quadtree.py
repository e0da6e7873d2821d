"""The quadtree method against the thesis's results, and its speed.

python benchmarks/quadtree.py accuracy --data FOLDER
python benchmarks/quadtree.py speed --data FOLDER
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cases
import datasets
import numpy as np
import paper_cases
from timing import best_ms, report, run_part

from texseg import QuadtreeSegmenter, metrics

SEED = 2  # Constants were chosen on seed 1.


def run(segmenter, figure):
    """Return each case's scores, and the share of cases with the right class count."""
    scores, right = [], []
    for case in figure:
        result = segmenter.segment(case.image)
        scores.append(metrics.score(result.labels, case.truth, ignore=0))
        right.append(result.n_classes == case.n_classes)
    return scores, np.mean(right)


def accuracy(data: Path) -> None:
    for rho in (4, 3, 2, 1, 0.6, 0.5, 0.4, 0.3):
        figure = cases.generate(paper_cases.two_fields(rho), [], SEED)
        scores, right = run(QuadtreeSegmenter(features="intensity"), figure)
        report(f"4.2, ρ = {rho}: share with two classes", right, at_least=1 if rho >= 0.5 else None)
        if rho >= 1:
            worst = max(score.errors_per_boundary_point for score in scores)
            report("    errors per boundary point, worst case", worst, at_most=1)
        else:
            worst = 100 * max(1 - score.accuracy for score in scores)
            report("    % wrong, worst case", worst, at_most=1.5 if rho >= 0.5 else None)

    figure = cases.generate(paper_cases.three_fields, [], SEED)
    scores, right = run(QuadtreeSegmenter(features="mean_variance"), figure)
    report("6.2: share with three classes", right, at_least=1)
    report("    % wrong, mean", 100 * np.mean([1 - score.accuracy for score in scores]))

    for shrink in (2, 1):
        medians = []
        for name in paper_cases.FIGURE_6_14:
            figure = paper_cases.figure_6_14(data, name, SEED, shrink)
            scores, right = run(QuadtreeSegmenter(), figure)
            medians.append(np.median([score.errors_per_boundary_point for score in scores]))
            report(f"    {name} (right count in {right:.0%})", medians[-1])
        name = f"6.14, plates of {640 // shrink} px: median errors per boundary point"
        report(name, np.median(medians), at_most=2.3)

    for name in ("prague", "outex"):
        scores, _ = run(QuadtreeSegmenter(), datasets.labelled(data, name, "held out"))
        report(f"{name}, held out: CO", 100 * np.mean([score.accuracy for score in scores]))


def speed(data: Path) -> None:
    import baselines

    baselines.use_one_thread()
    mosaics = [datasets.grey(case) for case in datasets.labelled(data, "prague", "held out")][::4]
    peer = np.mean(
        [best_ms(partial(baselines.gabor_kmeans, m.image, m.n_classes), 0) for m in mosaics]
    )
    report("gabor_kmeans, 512 px grey, ms", peer)
    large = np.block([[mosaics[(i + j) % len(mosaics)].image for i in range(8)] for j in range(8)])
    for features, target in (("texture", 20), ("intensity", 100), ("mean_variance", None)):
        one, two = (QuadtreeSegmenter(features=features, threads=n).segment for n in (1, 2))
        small = np.mean([best_ms(partial(one, mosaic.image), 0.1) for mosaic in mosaics])
        alone, paired = best_ms(partial(one, large)), best_ms(partial(two, large))
        report(f"{features}, 512 px, ms", small)
        report("    times faster than gabor_kmeans", peer / small, at_least=target)
        report("    4096 px, ms", alone)
        report("    time per pixel, 4096 px over 512 px", alone / 64 / small, at_most=1.3)
        report("    two threads over one", alone / paired, at_least=1.6)
        with ThreadPoolExecutor(2) as pool:
            both = best_ms(lambda run=one: list(pool.map(run, [large, large])), 0)
        report("    the machine's limit: two separate calls at once over one", 2 * alone / both)


if __name__ == "__main__":
    run_part(__doc__, accuracy, speed)
