"""Compile the kernels of all shipped chains, by running each on every kind of input that it takes.

usage: python warm.py DDSIM_FILE    (in a scratch folder, with MAKAIRA_CACHE set)
"""

import sys
from pathlib import Path

from pipeline.base.errors import SteeringError
from pipeline.base.files import shipped_folder
from pipeline.execution.job import run_job
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan

SETTINGS = {"ild-overlay": ["overlay=labels.root"]}


def run(steering: str, source: Path, **options) -> None:
    options = Options([source], assignments=SETTINGS.get(steering, ()), log_level="error", **options)
    # As a shard, since so few events would not do for a fit.
    run_job(make_plan(steering, options), overwrite=True, partial_file=Path("partial.zip"))


def main(ddsim: Path) -> None:
    example = shipped_folder() / "data" / "example.edm4hep.root"
    sources = [example, ddsim]
    for steering, name in (("ild-digitize", "hits.root"), ("ild-label", "labels.root"), ("ild-tracks", "pfos.root")):
        run(steering, example, output=name)
        sources.append(Path(name))
    for steering in sorted(path.stem for path in shipped_folder().glob("*.yaml")):
        refusals = []
        for source in sources:
            try:
                # Kernels are compiled for the types of their arrays, which a batch without events can change.
                for count in (None, 1, 0):
                    run(steering, source, max_events=count)
            except SteeringError as error:
                refusals.append(str(error).splitlines()[0])
        print(steering, f"was not run: {refusals[0]}" if len(refusals) == len(sources) else "is ready", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
