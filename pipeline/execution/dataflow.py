"""Checking that every processor will find what it reads."""

from collections.abc import Sequence

from pipeline.errors import SteeringError
from pipeline.events.batch import Origin
from pipeline.events.model import data_type
from pipeline.processor import Processor


def check_dataflow(processors: Sequence[Processor], origin: Origin) -> None:
    types = {name: kind.name for name, kind in origin.types.items()}
    makers = dict.fromkeys(types, f"the input {origin.name}")
    for processor in processors:
        for port in processor.inputs():
            wanted = data_type(port.type).name
            if port.name not in types and not port.optional:
                others = ", ".join(sorted(name for name, kind in types.items() if kind == wanted))
                raise SteeringError(
                    f"{processor.name} needs the collection '{port.name}', which is not in {origin.name} and "
                    f"which no earlier processor makes; {wanted} collections that exist: {others or 'none'}"
                )
            if types.get(port.name, wanted) != wanted:
                raise SteeringError(
                    f"{processor.name} needs {wanted} objects, but '{port.name}' holds {types[port.name]} objects"
                )
        for port in processor.outputs():
            if port.name in types:
                raise SteeringError(
                    f"{processor.name} makes the collection '{port.name}', which {makers[port.name]} already has"
                )
            types[port.name], makers[port.name] = data_type(port.type).name, processor.name
