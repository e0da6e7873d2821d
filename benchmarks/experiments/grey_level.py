"""Thesis section 4.6: objects, textures and photographs, segmented by grey level alone."""

import cases
import quadtree
from skimage import data as samples

from experiments.notebook import Notebook, outcome, outlined
from texseg import QuadtreeSegmenter, pictures, synth

SIDE = 256


def irregular_objects(textures, rng):
    layout = synth.blob_layout(SIDE, [(68, 68), (72, 188), (186, 128)], 42, spread=4, rng=rng)
    return synth.gaussian_fields(layout, [100, 160, 130, 115], 20, rng=rng), layout


def close_circles(textures, rng):
    layout = synth.blob_layout(SIDE, [(128, 74), (128, 182)], 46).clip(1, 2)
    return synth.gaussian_fields(layout, [120, 140], 20, rng=rng), layout


def light_and_dark_circles(textures, rng):
    layout = synth.blob_layout(SIDE, [(128, 74), (128, 182)], 46)
    return synth.gaussian_fields(layout, [120, 140, 100], 20, rng=rng), layout


def synthetic_textures(textures, rng):
    layout = synth.split_layout(SIDE, rng=rng)
    grains = [
        synth.impulse_texture(SIDE, mean=m, width=w, rng=rng) for m, w in ((105, 3), (150, 5))
    ]
    return synth.mosaic(layout, grains), layout


def natural_textures(textures, rng):
    plates = (samples.grass(), samples.gravel(), samples.brick())
    shifted = [
        plate - plate.mean() + mean for plate, mean in zip(plates, (75, 125, 175), strict=True)
    ]
    return cases._fill(synth.sector_layout(SIDE, rng=rng), shifted, rng)


FIGURES = {
    "4.12": (irregular_objects, "Three objects at ρ = 3, 1.5 and 0.75 are found"),
    "4.13": (close_circles, "Close circles at ρ = 1 are outlined well"),
    "4.14": (light_and_dark_circles, "So are circles of two classes"),
    "4.15": (synthetic_textures, "Two synthetic textures part by their means"),
    "4.16": (natural_textures, "So do three natural ones"),
}


def run(notebook: Notebook) -> None:
    segmenter, shown = QuadtreeSegmenter(features="intensity"), {}
    for number, (generator, published) in FIGURES.items():
        figure = list(cases.generate(generator, [], quadtree.SEED))
        notebook.claim(f"Figure {number}", published, outcome(*quadtree.run(segmenter, figure)))
        shown[f"Figure {number}"] = outlined(segmenter, figure[0])
    notebook.gallery("thesis_4.12_to_4.16", shown)

    photographs = {"face": samples.cat()[22:278, 100:356, 1], "scene": samples.camera()[::2, ::2]}
    finer = QuadtreeSegmenter(features="intensity", height=3)
    results = {name: finer.segment(image) for name, image in photographs.items()}
    tones = {
        f"{n} in mean tones": pictures.mean_tones(photographs[n], r) for n, r in results.items()
    }
    notebook.gallery("thesis_4.17_4.18", photographs, tones)
    kept = [
        t[..., 0].var() / p.var() for t, p in zip(tones.values(), photographs.values(), strict=True)
    ]
    notebook.claim(
        "Figures 4.17, 4.18",
        "A face and a landscape part into regions of even grey",
        "; ".join(
            f"a {name}: {result.n_classes} classes explain {share:.0%} of the variance"
            for (name, result), share in zip(results.items(), kept, strict=True)
        ).capitalize(),
    )
