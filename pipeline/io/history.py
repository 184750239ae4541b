"""What earlier versions of EDM4hep called today's types and members."""

from pipeline.events.model import DataType, types_by_podio_name

_TYPES = {
    "TrackerHit": "TrackerHit3D",
    "MCRecoParticleAssociation": "RecoMCParticleLink",
    "MCRecoCaloAssociation": "CaloHitSimCaloHitLink",
    "MCRecoCaloParticleAssociation": "CaloHitMCParticleLink",
    "MCRecoClusterParticleAssociation": "ClusterMCParticleLink",
    "MCRecoTrackParticleAssociation": "TrackMCParticleLink",
    "MCRecoTrackerAssociation": "TrackerHitSimTrackerHitLink",
    "MCRecoTrackerHitPlaneAssociation": "TrackerHitSimTrackerHitLink",
    "RecoParticleVertexAssociation": "VertexRecoParticleLink",
}
_MEMBERS = {
    "Cluster": {"phi": "iPhi"},
    "GeneratorEventParameters": {"signalVertex": "signalVertexParticles"},
    "ReconstructedParticle": {"type": "PDG"},
    "SimTrackerHit": {"EDep": "eDep", "MCParticle": "particle"},
    "Track": {"subDetectorHitNumbers": "subdetectorHitNumbers"},
    "VertexRecoParticleLink": {"vertex": "from", "rec": "to"},
}
_LINK_ENDS = {"rec": "from", "sim": "to"}
# In the order of the numbered branches of podio before 0.17, where that is not today's.
_ONE_TO_ONE = {
    "ParticleID": [],
    "ReconstructedParticle": ["startVertex", "particleIDUsed"],
    "Vertex": ["associatedParticle"],
    "VertexRecoParticleLink": ["rec", "vertex"],
}
_RETIRED_VECTORS = {"dxQuantities", "hitContributions", "rawHits"}
PARTICLE_REFERENCES = "edm4hep::RecoParticleRef"  # what stood for a subset of particles before podio had subsets


def todays_type(cpp_name: str) -> DataType | None:
    """By the name of a class (`edm4hep::Cluster`) or of a collection, of any version."""
    name = cpp_name.removeprefix("edm4hep::").removesuffix("Collection")
    by_name = (kind for kind in types_by_podio_name().values() if kind.name == _TYPES.get(name, name))
    return types_by_podio_name().get(cpp_name) or (next(by_name, None) if cpp_name.startswith("edm4hep::") else None)


def todays_member(kind: DataType, stored: str) -> str:
    return _MEMBERS.get(kind.name, _LINK_ENDS if "from" in kind.one else {}).get(stored, stored)


def is_vector(kind: DataType, stored: str) -> bool:
    return stored in _RETIRED_VECTORS or todays_member(kind, stored) in kind.vectors


def numbered_one_to_one(kind: DataType) -> list[str]:
    return _ONE_TO_ONE.get(kind.name, list(kind.one))
