"""What a production does to each input, and a copy of it that workers read and that later edits do not touch."""

import shutil
from pathlib import Path
from typing import Any

from pipeline.declarations import declarations
from pipeline.execution import provenance
from pipeline.io.outputs import Outputs, write_text
from pipeline.processor import Processor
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


def _copied(source: Path, folder: Path) -> Path:
    checksum = provenance.checksum(source)
    copy = folder / (relative := Path("files", checksum[:16], source.name))
    if not copy.is_file() or provenance.checksum(copy) != checksum:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with Outputs(overwrite=True) as outputs:
            shutil.copyfile(source, outputs.draft(copy))
    return relative


def freeze(plan: Plan, steering_file: Path) -> None:
    """Write the resolved steering, with copies of the plug-in files and of the user's data files beside it."""
    content, folder = plan.content(), steering_file.parent
    content["input"] = []
    folder.mkdir(exist_ok=True)
    copies = {str(path): _copied(path, folder) for path in provenance.plugin_files(plan)}
    content["plugins"] = [copies.get(plugin, plugin) for plugin in plan.plugins]
    for block in content["processors"].values():
        # Only the user's data files are still paths here; shipped ones are names.
        block |= {key: _copied(value, folder) for key, value in block.items() if isinstance(value, Path)}
    write_text(steering_file, dump_yaml(escape(content)))
