"""Thesis sections 4.2 to 4.5: two Gaussian fields by quadtree, by Bayes and in theory."""

from functools import cache

import cases
import numpy as np
import paper_cases
import quadtree
from datasets import Case

from experiments import bayes, theory
from experiments.notebook import Notebook, listed, outlined
from texseg import QuadtreeSegmenter, metrics

RATIOS = (0.3, 0.4, 0.5, 0.6, 1, 2, 3, 4)
SIDE = 256
GREY_LEVEL = QuadtreeSegmenter(features="intensity")


@cache
def fields(rho: float) -> list[Case]:
    return list(cases.generate(paper_cases.two_fields(rho), [], quadtree.SEED))


def true_classes(case: Case, rho: float) -> list[bayes.Gaussian]:
    return [bayes.Gaussian(m, 10 / rho, np.mean(case.truth == n)) for n, m in ((1, 135), (2, 145))]


def mean_error(scores: list[metrics.Scores]) -> float:
    return float(np.mean([1 - score.accuracy for score in scores]))


def bayes_errors(rho: float) -> np.ndarray:
    """Return the errors of the plain and the boundary-only classifier: measured, then in theory."""
    errors = []
    for case in fields(rho):
        classes = true_classes(case, rho)
        near_boundary, share = bayes.classify_boundary(case.image)
        plain = 1 - metrics.accuracy(bayes.classify(case.image, classes), case.truth)
        expected = bayes.error(*classes)
        errors.append(
            [plain, 1 - metrics.accuracy(near_boundary, case.truth), expected, share * expected]
        )
    return np.mean(errors, axis=0)


def classifiers(notebook: Notebook) -> None:
    plain, boundary, plain_theory, boundary_theory = np.transpose([bayes_errors(r) for r in RATIOS])
    runs = [quadtree.run(GREY_LEVEL, fields(rho))[0] for rho in RATIOS]
    ours = np.array([mean_error(scores) for scores in runs])
    model = np.array([theory.boundary_error(rho) / SIDE for rho in RATIOS])
    curves = {
        "Bayes": (plain, plain_theory),
        "Bayes at the boundary": (boundary, boundary_theory),
        "Quadtree": (ours, model),
    }
    with notebook.figure("thesis_4.2_4.3", inches=6) as (panel,):
        for name, (measured, predicted) in curves.items():
            (line,) = panel.semilogy(RATIOS, measured, "o-", label=name)
            panel.semilogy(RATIOS, predicted, "--", color=line.get_color())
        panel.set(xlabel="ρ", ylabel="Probability of error", title="Measured, and theory dashed")
        panel.legend()
    low, high = fields(0.5)[0], fields(2)[0]
    notebook.gallery(
        "thesis_4.4_to_4.9",
        *(
            {
                f"Bayes, ρ = {rho}": bayes.classify(case.image, true_classes(case, rho)),
                "Bayes at the boundary": bayes.classify_boundary(case.image)[0],
                "Quadtree": outlined(GREY_LEVEL, case),
            }
            for rho, case in ((0.5, low), (2, high))
        ),
    )

    def percent(values: np.ndarray) -> str:
        return listed(100 * values, ".3g")

    per_point = [np.mean([s.errors_per_boundary_point for s in scores]) for scores in runs]
    at = f"at ρ = {listed(RATIOS, 'g')}"
    notebook.claim(
        "4.2.1, Bayes",
        "Its error agrees with theory",
        f"{percent(plain)}% {at}; within {np.abs(plain / plain_theory - 1).max():.1%} of theory",
    )
    notebook.claim(
        "4.2.1, Bayes at the boundary",
        "So does this one's",
        f"{percent(boundary)}%; theory {percent(boundary_theory)}%",
    )
    notebook.claim(
        "4.2.2, quadtree",
        "Better than both, with boundaries within 2 pixels",
        f"{percent(ours)}%, which is {listed(per_point)} errors per boundary point",
    )
    notebook.claim(
        "4.5", "The error model fits, with p = 0.6", f"The model gives {percent(model)}%"
    )


def block_size(notebook: Notebook) -> None:
    ratios = 2 ** np.arange(-3, 2.6, 0.5)
    lowest = []
    with notebook.figure("thesis_4.10", inches=6) as (panel,):
        for height in (1, 2, 3, 4):
            segmenter = QuadtreeSegmenter(features="intensity", height=height)
            runs = [quadtree.run(segmenter, fields(rho)[:8]) for rho in ratios]
            errors = np.array([mean_error(scores) for scores, _ in runs])
            panel.loglog(ratios, errors, "o-", label=f"{2**height} x {2**height}")
            lowest.append(min(ratios[errors < 0.05], default=np.nan))
        panel.set(xlabel="ρ", ylabel="Probability of error")
        panel.set_xscale("log", base=2)
        panel.legend(title="Block")
    notebook.claim(
        "Figure 4.10",
        "The lowest usable ρ halves as the block doubles",
        f"Under 5% wrong from ρ = {listed(lowest)} for blocks of 2, 4, 8, 16 (ρ in steps of √2)",
    )


def stopping_level(notebook: Notebook) -> None:
    levels = range(5)
    with notebook.figure("thesis_4.11", inches=6) as (panel,):
        for rho in (2, 4):
            errors = []
            for case in fields(rho):
                tree = GREY_LEVEL.segment(case.image, keep_levels=True).levels
                blocks = (tree[k].repeat(2**k, axis=0).repeat(2**k, axis=1) for k in levels)
                errors.append([1 - metrics.accuracy(labels, case.truth) for labels in blocks])
            measured = 100 * np.mean(errors, axis=0)
            model = [100 * theory.boundary_error(rho, stop_level=k) / SIDE for k in levels]
            (line,) = panel.plot(levels, measured, "o-", label=f"ρ = {rho}")
            panel.plot(levels, model, "--", color=line.get_color())
            notebook.claim(
                f"Figure 4.11, ρ = {rho}",
                "The model fits" + ("; the last level gains little" if rho == 2 else ""),
                f"{listed(measured)}% on stopping at levels 0 to 4; model {listed(model)}%",
            )
        panel.set(xlabel="Stopping level", ylabel="% wrong", xticks=levels)
        panel.legend(title="Measured, and theory dashed")


def run(notebook: Notebook) -> None:
    classifiers(notebook)
    block_size(notebook)
    stopping_level(notebook)
