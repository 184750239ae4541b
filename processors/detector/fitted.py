"""Tying calibrations, weights and models to the content that they were made for."""

import shlex
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pipeline import Batch, Parameter, SteeringError
from pipeline.base.files import shipped_folder
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from processors.detector.content import SETTINGS, Record, as_text, differences, geometry_content, record_of
from processors.detector.description import CALORIMETERS
from processors.detector.hits import HitProcessor

_SHOWN = 4  # mismatches in a message
_OFF_UNLESS_RECORDED = {"after_flight": False, "pixels": None, "part_thresholds": None}  # settings of a digitiser


def digitizer_settings(processor: HitProcessor, batch: Batch) -> dict[str, Record]:
    """By calorimeter, where its hits say how they were made."""
    records = ((name, record_of(batch.collection(hits), SETTINGS)) for hits, name, _ in processor.sources)
    return {name: record for name, record in records if record}


def content_of(
    processor: HitProcessor, batch: Batch | None = None, calorimeters: Collection[str] = CALORIMETERS
) -> Record:
    """What a fit to this processor's hits is valid for, to be stored with its result.

    Only the hits know their digitisers, so without a batch it holds just the description.
    """
    used = {source.calorimeter for source in processor.sources if source.calorimeter in calorimeters}
    settings = {} if batch is None else digitizer_settings(processor, batch)
    digitizers = {name: own for name, own in settings.items() if name in used}
    return {"geometry": geometry_content(processor.geometry, used), "digitizers": digitizers}


def mismatches(made_for: Mapping[str, Any], used: Mapping[str, Any]) -> list[str]:
    """Between two results of `content_of`. A job may leave calorimeters out, but not add any."""
    found: list[str] = []
    recorded = made_for["geometry"]
    for key, value in used["geometry"].items() if recorded else ():
        if key in recorded:
            found += map(str, differences(recorded[key], value, key))
        elif key in CALORIMETERS:
            found.append(f"hits without the {key}'s")
    for name, settings in used["digitizers"].items():
        own = made_for["digitizers"].get(name, {})
        own = {key: off for key, off in _OFF_UNLESS_RECORDED.items() if own and key in settings} | dict(own)
        found += (f"the {name} digitiser's {change}" for change in differences(own, settings))
    return found


class FittedProcessor(HitProcessor):
    """A processor that applies a calibration, weights or a model."""

    miscalibrated: bool = Parameter(
        False,
        "Apply constants that were made for another description or other digitiser settings, to study that.",
        constant="miscalibrated",
    )

    def refuse_mismatch(self, what: str, made_for: Mapping[str, Any], refit: str, batch: Batch | None = None) -> None:
        """`made_for` is from `content_of`, and `refit` names the shipped steering that makes `what` anew.

        Call it in `init`, which catches another description before the first event, and for each batch.
        """
        used = content_of(self, batch)
        self.refuse(what, mismatches(made_for, used), refit, used["digitizers"])

    def refuse(
        self,
        what: str,
        found: Sequence[str],
        refit: str | None,
        digitizers: Mapping[str, Record],
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Raise if a mismatch was `found`, unless it is meant. `settings` are further ones that `refit` needs."""
        if not found or self.miscalibrated:
            return
        shown = "; ".join(textwrap.shorten(text, 160, placeholder=" ...") for text in found[:_SHOWN])
        more = f"; and {len(found) - _SHOWN} more" if len(found) > _SHOWN else ""
        remedy = "Give constants that were made for this job."
        if refit:
            command = self._command(refit, digitizers, settings or {})
            remedy = f"Give the job the settings that it was made for, or make your own with: {command}"
        raise SteeringError(
            f"{what}: made for {shown}{more}.\n  {remedy}\n"
            f"  To accept this mismatch on purpose, give --set {self.name}.miscalibrated=true; "
            "--set miscalibrated=true accepts all of the job's."
        )

    def _command(self, steering: str, digitizers: Mapping[str, Record], settings: Mapping[str, Any]) -> str:
        is_shipped = self.detector.parent == shipped_folder() / "detectors"
        values = {"detector": self.detector.stem if is_shipped else str(self.detector), **settings}
        if len({source.calorimeter for source in self.sources}) < len(self.geometry.calorimeters):
            values["calorimeters"] = self.calorimeters
        # The steering's own plan has its digitisers' names, and the settings that need not be repeated.
        try:
            processors = make_plan(steering, Options(values=values)).processors
        except SteeringError:  # which must not hide the mismatch
            processors = []
        for processor in processors:
            own = processor.settings.model_dump(mode="json")
            for key, value in digitizers.get(getattr(processor, "calorimeter", ""), {}).items():
                if own.get(key, value) != value:
                    values[f"{processor.name}.{key}"] = value
        options = (f"--set {shlex.quote(f'{key}={as_text(value)}')}" for key, value in values.items())
        output = "FOLDER" if steering == "tune" else "FILE"
        command = f"makaira run {steering} --input SAMPLE {' '.join(options)} --output {output}"
        if digitizers and processors and not any(hasattr(processor, "calorimeter") for processor in processors):
            return f"{command}\n  SAMPLE must have been digitised with this job's settings."
        return command
