"""How well novelty finds defects and new textures, and how well the warning foretells errors."""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import datasets
import numpy as np
import scribbles
from scipy import ndimage, stats

import texseg
from texseg import synth
from texseg._evidence import Evidence

SEGMENTER = texseg.TextureSegmenter()
PARTS: tuple[datasets.Part, ...] = ("tuning", "held out")
SIDE = 320  # half that of a texture, so that the images of one share no pixel
WRONG, RIGHT = 0.6, 0.85  # shares of an image's pixels


def percent(flags: list[bool]) -> str:
    return f"{100 * np.mean(flags):.0f}% of {len(flags)}" if flags else ""


def as_bytes(image: np.ndarray) -> np.ndarray:
    return image.clip(0, 255).round().astype(np.uint8)


def texture_sets(data: Path, part: datasets.Part) -> list[list[np.ndarray]]:
    return [datasets.textures(data, name, part) for name in ("brodatz", "vistex")]


def quarter(texture: np.ndarray, index: int) -> np.ndarray:
    return texture[index // 2 * SIDE :, index % 2 * SIDE :][:SIDE, :SIDE]


# ---- Inspection ----


class Inspection(NamedTuple):
    """Each defective image's pixel AUROC and score, and the score of each good one."""

    aurocs: list[float]
    defective: list[float]
    good: list[float]

    def add_defective(self, model: texseg.Model, image: np.ndarray, defect: np.ndarray) -> None:
        result = model.predict(image, novelty=True)
        inside, outside = result.novelty[defect], result.novelty[~defect]
        wins = stats.mannwhitneyu(inside, outside, method="asymptotic").statistic
        self.aurocs.append(100 * float(wins) / inside.size / outside.size)
        self.defective.append(result.novelty_score)

    def add_good(
        self, model: texseg.Model, image: np.ndarray, mask: np.ndarray | None = None
    ) -> None:
        self.good.append(model.predict(image, mask=mask, novelty=True).novelty_score)

    def __str__(self) -> str:
        over = (percent([score > 1 for score in scores]) for scores in (self.defective, self.good))
        return f"{np.mean(self.aurocs):.1f} | {' | '.join(over)}"


def fit_good(
    images: list[np.ndarray],
    masks: list[np.ndarray] | None = None,
    segmenter: texseg.TextureSegmenter = SEGMENTER,
) -> texseg.Model:
    return segmenter.fit(images, seeds=[1] * len(images), masks=masks)


def mvtec_tile(data: Path, segmenter: texseg.TextureSegmenter = SEGMENTER) -> Inspection:
    """It has no good images, so those with their defects masked out stand in."""
    found = Inspection([], [], [])
    for known, new in scribbles.halves(list(datasets.labelled(data / "fields", "mvtec_tile"))):
        model = fit_good(
            [case.image for case in known], [case.truth == 1 for case in known], segmenter
        )
        for case in new:
            found.add_defective(model, case.image, case.truth == 2)
            found.add_good(model, case.image, ~ndimage.maximum_filter(case.truth == 2, 33))
    return found


def magnetic_tile(data: Path, segmenter: texseg.TextureSegmenter = SEGMENTER) -> Inspection:
    found = Inspection([], [], [])
    good = [datasets.read(path) for path in sorted(data.glob("fields/magnetic_tile/good/*.png"))]
    model = fit_good(good, None, segmenter)
    for case in datasets.labelled(data / "fields", "magnetic_tile"):
        found.add_defective(model, case.image, case.truth == 2)
    for index, image in enumerate(good):
        found.add_good(fit_good(good[:index] + good[index + 1 :], None, segmenter), image)
    return found


def with_defects(
    image: np.ndarray, foreign: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield a foreign patch, a scratch, a spot, a blur and a stain, each with its pixels."""
    y, x = np.mgrid[:SIDE, :SIDE] - rng.integers(60, SIDE - 60, (2, 1, 1))
    angle, radius = rng.uniform(0, np.pi), np.hypot(y, x)
    mean, deviation = image.mean(axis=(0, 1)), image.std()
    line = (np.abs(y * np.cos(angle) - x * np.sin(angle)) < 1.5) & (radius < 55)
    for defect, look in [
        (radius < 24, foreign),
        (line, 0.3 * image + 0.7 * (mean - 2.5 * deviation)),
        (radius < 6, 0.2 * image + 0.8 * (mean + 2.5 * deviation)),
        (radius < 30, ndimage.gaussian_filter(image, 1.5, axes=(0, 1))),
        (radius < 36, 0.75 * image),
    ]:
        spoiled = image.copy()
        spoiled[defect] = as_bytes(look[defect])
        yield spoiled, defect


def generated_defects(data: Path, part: datasets.Part) -> Inspection:
    """Fit three quarters of each texture, and inspect the fourth."""
    found, rng = Inspection([], [], []), np.random.default_rng(0)
    for textures in texture_sets(data, part):
        for index, texture in enumerate(textures):
            model, image = fit_good([quarter(texture, k) for k in range(3)]), quarter(texture, 3)
            found.add_good(model, image)
            for spoiled, defect in with_defects(image, quarter(textures[index - 1], 0), rng):
                found.add_defective(model, spoiled, defect)
    return found


def report_inspection(data: Path) -> None:
    print("| Set | Pixel AUROC | Defective, over 1 | Good, over 1 |\n|---|---|---|---|")
    print(f"| mvtec_tile | {mvtec_tile(data)} |\n| magnetic_tile | {magnetic_tile(data)} |")
    for part in PARTS:
        print(f"| generated, {part} | {generated_defects(data, part)} |")


# ---- The warning ----


class Outcome(NamedTuple):
    """The share of an image that a model labels right, and the cause that it warns of."""

    accuracy: float
    cause: str | None
    evidence: dict[str, float]

    def with_doubt_over(self, factor: float) -> Outcome:
        """Judge it again, with MAX_DOUBT of csrc/novelty/verdict.c multiplied by `factor`."""
        warning = Evidence(self.evidence | {"doubt": self.evidence["doubt"] / factor}).warning()
        return self._replace(cause=warning and warning.cause)


def outcome(model: texseg.Model, image: np.ndarray, truth: np.ndarray) -> Outcome:
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = model.predict(image)
    accuracy = float(np.mean((result.labels == truth)[truth > 0]))
    return Outcome(accuracy, caught[0].message.cause if caught else None, result._evidence.fields)


def field_outcomes(data: Path, name: str, repeats: int) -> Iterator[Outcome]:
    """Fit two of up to eight images, and label the others. Each repeat draws them afresh."""
    for rng in range(repeats):
        cases = scribbles.field(data, name, 8, rng)
        cases = [cases[index] for index in np.random.default_rng(rng).permutation(len(cases))]
        for known, new in ((cases[:2], cases[2:]), (cases[-2:], cases[:-2])):
            model = SEGMENTER.fit([c.image for c in known], seeds=[c.seeds for c in known])
            yield from (outcome(model, case.image, case.truth) for case in new)


def warned(outcomes: list[Outcome]) -> str:
    """Give the shares that were warned of, among the wrong, the middling and the right images."""
    grades: list[list[bool]] = [[], [], []]
    for accuracy, cause, _ in outcomes:
        grades[(accuracy >= WRONG) + (accuracy > RIGHT)].append(cause is not None)
    return " | ".join(map(percent, grades))


def report_fields(data: Path, repeats: int) -> None:
    print("| Fields | Under 60% right | Between | Over 85% right |\n|---|---|---|---|")
    for part, names in zip(
        PARTS, (scribbles.TUNING_FIELDS, scribbles.HELD_OUT_FIELDS), strict=True
    ):
        outcomes = [each for name in names for each in field_outcomes(data, name, repeats)]
        print(f"| {part} | {warned(outcomes)} |")
        for factor in (0.7, 0.8, 0.9, 1.1, 1.25):
            judged = [each.with_doubt_over(factor) for each in outcomes]
            print(f"| ... with MAX_DOUBT x {factor} | {warned(judged)} |")


class Scene(NamedTuple):
    """Four textures, of which a model is to know three, and two layouts of those."""

    textures: list[np.ndarray]
    known: np.ndarray
    new: np.ndarray

    def paint(self, layout: np.ndarray, index: int = 1) -> np.ndarray:
        """Fill a layout from one quarter of each texture."""
        return synth.mosaic(layout, [quarter(texture, index) for texture in self.textures])

    def with_new_texture(self, width: int) -> np.ndarray:
        """Give the new layout with a band of the fourth texture down its middle."""
        return np.where(np.abs(np.arange(SIDE) - SIDE // 2) < width // 2, 4, self.new)


def scenes(data: Path, part: datasets.Part, count: int) -> Iterator[Scene]:
    rng = np.random.default_rng(0)
    for textures in texture_sets(data, part):
        for _ in range(count):
            chosen = [textures[index] for index in rng.permutation(len(textures))[:4]]
            yield Scene(chosen, *(synth.voronoi_layout(SIDE, 3, rng=rng) for _ in range(2)))


def changed_images(scene: Scene) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each change's name, image and truth. Images have 16 bits, of which they use 8."""
    image, truth = scene.paint(scene.new).astype(float), scene.new
    one, two = np.ones_like(truth), np.minimum(truth, 2)
    noise = np.random.default_rng(0).normal(0, 0.25 * image.std(), image.shape)
    yield "none", image, truth
    yield "fewer classes", scene.paint(one), one
    yield "fewer classes", scene.paint(two), two
    yield "exposure", image * 0.7, truth
    yield "exposure", image * 1.3, truth
    yield "contrast", image.mean() + 0.7 * (image - image.mean()), truth
    yield "focus", ndimage.gaussian_filter(image, 0.8, axes=(0, 1)), truth
    yield "noise", image + noise, truth
    yield "rotation", np.rot90(image), np.rot90(truth)
    yield "value range", image * 257, truth
    yield "value range", image / 16, truth
    if image.ndim == 3:
        yield "band order", image[..., ::-1], truth
    larger = ndimage.zoom(image, (2, 2, 1)[: image.ndim], order=1)
    yield "magnification", larger, truth.repeat(2, 0).repeat(2, 1)
    smaller = sum(image[y::2, x::2] for y in (0, 1) for x in (0, 1)) / 4
    yield "magnification", smaller, truth[::2, ::2]
    for width in (SIDE // 2, 2 * SIDE):
        layout = scene.with_new_texture(width)
        yield "new texture", scene.paint(layout), layout


def change_outcomes(data: Path, part: datasets.Part, count: int) -> dict[str, list[Outcome]]:
    outcomes = defaultdict(list)
    for scene in scenes(data, part, count):
        known = scene.paint(scene.known, 0).astype(np.uint16)
        model = SEGMENTER.fit(known, seeds=datasets.strokes(scene.known))
        for name, image, truth in changed_images(scene):
            outcomes[name].append(outcome(model, image.clip(0).round().astype(np.uint16), truth))
    return outcomes


def report_changes(data: Path, count: int) -> None:
    print("| Change | Under 60% right | Between | Over 85% right | Causes named |")
    print("|---|---|---|---|---|")
    tuning, held_out = (change_outcomes(data, part, count) for part in PARTS)
    for name in tuning:
        outcomes = tuning[name] + held_out[name]
        causes = Counter(each.cause for each in outcomes if each.cause).most_common(3)
        print(f"| {name} | {warned(outcomes)} | {', '.join(f'{c} {n}' for c, n in causes)} |")


# ---- Rejection ----


def report_rejection(data: Path, count: int) -> None:
    fits: dict[str, Callable[[Scene], texseg.Model]] = {
        "strokes": lambda s: SEGMENTER.fit(s.paint(s.known, 0), seeds=datasets.strokes(s.known)),
        "samples": lambda s: SEGMENTER.fit(
            [quarter(t, 0) for t in s.textures[:3]], seeds=[1, 2, 3]
        ),
        "no seeds": lambda s: SEGMENTER.fit(s.paint(s.known, 0)),
        "result.model": lambda s: SEGMENTER.segment(s.paint(s.known, 0)).model,
    }
    print("| Model from | Known textures rejected | A new texture rejected |\n|---|---|---|")
    for name, fit in fits.items():
        shares = []
        for scene in scenes(data, "held out", count):
            model, layout = fit(scene), scene.with_new_texture(SIDE // 3)
            known, mixed = (
                model.predict(scene.paint(each), reject_unknown=True).labels == 0
                for each in (scene.new, layout)
            )
            shares.append((known.mean(), mixed[layout == 4].mean()))
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in np.mean(shares, axis=0))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", choices=["inspection", "fields", "changes", "rejection"])
    parser.add_argument("--repeats", type=int, default=4, help="of strokes, and of mosaics")
    options = parser.parse_args()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    for name, report in {
        "inspection": lambda: report_inspection(options.data),
        "fields": lambda: report_fields(options.data, options.repeats),
        "changes": lambda: report_changes(options.data, options.repeats),
        "rejection": lambda: report_rejection(options.data, options.repeats),
    }.items():
        if options.only in (None, name):
            report()
            print()


if __name__ == "__main__":
    main()
