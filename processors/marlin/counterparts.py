"""The detector, particle flow and truth links of a Marlin job."""

from pathlib import Path
from typing import Any

import yaml

from pipeline.base.files import locate
from pipeline.marlin.draft import Draft
from pipeline.marlin.job import MarlinProcessor
from pipeline.steering.constants import escape
from pipeline.steering.yaml_file import load_model
from processors.detector.description import Detector, shipped_for
from processors.marlin.digitizers import Digitizers

PREFIX = "Makaira"  # of the hits that the imported digitisers make, since a REC file has its own
_FLOWS = (
    "DDPandoraPFANewProcessor",
    "PandoraPFANewProcessor",
    "MarlinArbor",
    "DDMarlinArbor",
    "DDAPRILProcessor",
    "APRILProcessor",
)
_PROTOTYPE_FLOW = "SDHCALArborProcessor"
_DIGITIZERS = (
    "RealisticCaloDigiSilicon",
    "RealisticCaloDigiScinPpd",
    "SimDigital",
    "DDCaloDigi",
    "DDSimpleMuonDigi",
    "SimpleFCalDigi",
)
_STEPS_BETWEEN = ["Showers", "CorrectedShowers"]
_STEPS_OF_THE_NETWORK = ["PhotonCandidates", "Fragments"]
_PERFECT = ["TrackSelection", "HitTruth", "TrueClustering", "Leptons", "Angles", "Energy", "Particles"]


def _detector(draft: Draft) -> str:
    """A shipped name, or the path that the user gave."""
    job = draft.job
    models = [Path(each.word("DD4hepXMLFile")).stem for each in draft.of_type("InitializeDD4hep")]
    for each in draft.of_type("InitializeDD4hep"):
        draft.steps[each.name] = []
    if given := job.settings.get("detector"):
        return str(Path(given).resolve()) if Path(given).is_file() else given
    if any(draft.of_type(_PROTOTYPE_FLOW)):
        return "SDHCAL_prototype"
    for model in filter(None, [*models, job.filled(job.constants.get("DetectorModel", ""))]):
        if len(found := shipped_for(model)) == 1:
            return found[0]
    draft.notes.append(
        "The job names no detector that is shipped, so ILD_l2_v02 stands in. Import it with --set detector=FILE.yaml."
    )
    return "ILD_l2_v02"


def _edited_description(draft: Draft, path: Path, digitizers: Digitizers) -> str:
    content = load_model(path, Detector).model_dump(mode="json", by_alias=True, exclude_defaults=True)
    for name, part, key, value in digitizers.edits:
        calorimeter = content["calorimeters"][name]
        (calorimeter if part is None else calorimeter["parts"][part])[key] = value
    file = draft.path.with_suffix(".detector.yaml")
    draft.files[file] = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=116)
    draft.notes.append(
        f"The job has scales of its own, so {file.name} describes its detector. It needs a calibration of its own."
    )
    return file.name


def _rename(draft: Draft, processor: MarlinProcessor, **keys: str) -> None:
    for key, ours in keys.items():
        draft.aliases |= {name: [ours] for name in processor.words(key)}
        draft.notes += [f"{name} is called {ours} here." for name in processor.words(key)]


def _add_flow(draft: Draft, flow: MarlinProcessor, detector: Detector, has_truth: bool) -> None:
    draft.steps[flow.name] = [flow.name]
    _rename(draft, flow, PFOCollectionName="PFOs", ClusterCollectionName="Clusters")
    draft.scratch += _STEPS_BETWEEN
    if flow.type == _PROTOTYPE_FLOW:
        draft.includes.insert(0, "hits-only")
        names = {flow.word("HCalCaloHitCollection", "SDHCAL_HIT"): detector.calorimeter("hcal").parts[0].hits}
        draft.constants["calibration"] = "sdhcal-prototype"
        draft.blocks["Naming"] = {"type": "Rename", "collections": names}
        draft.groups[flow.name] = ["Naming", "Clustering", "Angles", "Energy", "Particles"]
        draft.needs += names
        return
    draft.includes.insert(0, "chains/reconstruction.yaml")
    draft.constants["tracks"] = escape(tracks := flow.word("TrackCollections", "Tracks"))
    draft.needs.append(tracks)
    draft.scratch += ["ChargedParticles", "IdentifiedParticles", "FailedTracks"]
    if has_truth and "perfect" in " ".join(flow.words("PandoraSettingsXmlFile")).lower():
        draft.blocks |= {"HitTruth": {"type": "HitTruthLinker"}, "TrueClustering": {"type": "PerfectClusterer"}}
        draft.groups[flow.name] = _PERFECT
    else:
        flow.used.discard("PandoraSettingsXmlFile")
        draft.groups[flow.name], draft.scratch = ["${reconstruction}"], draft.scratch + _STEPS_OF_THE_NETWORK


def _add_truth_links(draft: Draft, linker: MarlinProcessor) -> None:
    block: dict[str, Any] = {"type": "PFOTruthLinker"}
    if links := linker.word("TrackMCTruthLinkName"):
        block["track_links"] = escape(links)
        draft.needs.append(links)
    draft.replace(linker, block)
    if "HitTruth" not in draft.blocks:
        draft.blocks["HitTruth"] = {"type": "HitTruthLinker"}
        draft.steps[linker.name].insert(0, "HitTruth")
    _rename(draft, linker, RecoMCTruthLinkName="PFOMCLinks", CalohitMCTruthLinkName="HitMCLinks")


def add_counterparts(draft: Draft) -> None:
    flow = next(draft.of_type(*_FLOWS, _PROTOTYPE_FLOW), None)
    if not flow and not any(draft.of_type(*_DIGITIZERS)):
        return
    name = _detector(draft)
    detector = load_model(path := locate(name, shipped="detectors"), Detector)
    digitizers = Digitizers(draft, detector)
    draft.includes.append("chains/detector.yaml")
    draft.constants["detector"] = escape(_edited_description(draft, path, digitizers) if digitizers.edits else name)
    if digitizers.made:
        draft.constants["prefixes"] = dict.fromkeys(digitizers.made, PREFIX)
        draft.notes.append(f"The digitisers' hits have {PREFIX} before their names, so a REC file keeps its own.")
    for calorimeter, own in detector.calorimeters.items():
        hits = [each for part in own.parts for each in (part.hits, part.gap_hits, part.hits_in_gev) if each]
        if calorimeter in digitizers.made:
            ours = [PREFIX + each for each in hits]
            draft.aliases |= {each: [PREFIX + each] for each in hits} | (
                {own.joined_hits: ours} if own.joined_hits else {}
            )
        elif flow and flow.type != _PROTOTYPE_FLOW:
            draft.needs += [own.joined_hits] if own.joined_hits else hits
    # Our truth links need those that our digitisers make.
    has_truth = set(digitizers.made) == set(detector.calorimeters)
    if flow:
        _add_flow(draft, flow, detector, has_truth)
        linkers = [each for each in draft.of_type("RecoMCTruthLinker") if each.words("RecoParticleCollection")]
        for linker in linkers[:has_truth]:
            _add_truth_links(draft, linker)
