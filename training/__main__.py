"""Train the networks of the default method, and write their weights as NAME.inc."""

import argparse
from functools import partial
from pathlib import Path

from training import borders, embedding, fusion, merges, phases, weights
from training.run import Run
lazy from training import networks

# In order: a stage runs the pipeline with the weights of those before it.
STAGES = {
    "embedding": embedding.train,
    "merges": merges.train,
    "borders": borders.train,
    "phases": phases.train,
    "marked_fusion": partial(fusion.train, marked=True),
    "unmarked_fusion": partial(fusion.train, marked=False),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("stages", nargs="*", choices=STAGES, help="default: all")
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--out", type=Path, default=weights.SHIPPED, help="default: csrc/weights")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1.0, help="of the examples and steps")
    parser.add_argument("--resume", action="store_true", help="merges go on from csrc/weights")
    options = parser.parse_args(arguments)
    if not options.data.is_dir():
        parser.error(f"--data {options.data} is not a folder")
    if not 0 < options.share < float("inf") or options.seed < 0:
        parser.error("--share must be above 0, and --seed at least 0")
    if options.share < 1 and options.out.resolve() == weights.SHIPPED:
        parser.error("a short run would spoil the library's weights; give it a folder as --out")
    options.out.mkdir(parents=True, exist_ok=True)
    run = Run(options.data, options.out, options.seed, options.share, options.resume)
    for name, train in STAGES.items():
        if name in options.stages or not options.stages:
            print(f"training {name}", flush=True)
            # Seeded anew, a stage gives the same weights alone as among the others.
            networks.make_repeatable(run.seed)
            weights.write(run.out / f"{name}.inc", train(run))


if __name__ == "__main__":
    main()
