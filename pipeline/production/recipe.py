"""What a production does to each input, and a copy of it that workers read and that later edits do not touch."""

import shutil
from pathlib import Path
from typing import Any

from pipeline.base.outputs import Outputs, write_text
from pipeline.execution import provenance
from pipeline.model.declarations import declarations
from pipeline.model.processor import Processor
from pipeline.steering.constants import escape
from pipeline.steering.plan import Plan
from pipeline.steering.yaml_file import dump_yaml


def named_outputs(processor: Processor) -> dict[str, str]:
    """The file names in its settings, without their folders, by `Processor.parameter`."""
    keys = (key for key, declared in declarations(type(processor)).items() if declared.role == "output file")
    return {f"{processor.name}.{key}": path.name for key in keys if (path := getattr(processor.settings, key))}


def production_settings(plan: Plan, split: int) -> dict[str, Any]:
    """A change in any of these makes all outputs out of date."""
    names = {key: name for processor in plan.processors for key, name in named_outputs(processor).items()}
    return provenance.settings(plan) | provenance.code_hashes(plan) | names | {"seed": plan.seed, "--split": split}


def _copied(folder: Path, *sources: Path) -> Path:
    """The first one's copy, from `folder`. The others lie beside it."""
    checksums = list(map(provenance.checksum, sources))
    (folder / (place := Path("files", provenance.digest(checksums)[:16]))).mkdir(parents=True, exist_ok=True)
    for source, checksum in zip(sources, checksums, strict=True):
        if not (copy := folder / place / source.name).is_file() or provenance.checksum(copy) != checksum:
            with Outputs(overwrite=True) as outputs:
                shutil.copyfile(source, outputs.draft(copy))
    return place / sources[0].name


def freeze(plan: Plan, steering_file: Path) -> None:
    """Write the resolved steering, with copies of the plug-in files and of the user's data files beside it."""
    content, folder = plan.content(), steering_file.parent
    content["input"] = []
    folder.mkdir(exist_ok=True)
    copies = {str(path): _copied(folder, path) for path in provenance.plugin_files(plan)}
    content["plugins"] = [copies.get(plugin, plugin) for plugin in plan.plugins]
    for processor, block in zip(plan.processors, content["processors"].values(), strict=True):
        # Only the user's data files are still paths here; shipped ones are names.
        paths = {key: value for key, value in block.items() if isinstance(value, Path)}
        block |= {key: _copied(folder, path, *processor.companions(path)) for key, path in paths.items()}
    write_text(steering_file, dump_yaml(escape(content)))
