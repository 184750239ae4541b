# The members of EDM4hep 1.0 (key4hep/EDM4hep), in the order of its C++ structs.
# `vectors` are vector members, `many` one-to-many relations and `one` one-to-one relations.
schema_version: 6
components:
  Vector2f: {a: float, b: float}
  Vector3f: {x: float, y: float, z: float}
  Vector3d: {x: double, y: double, z: double}
  CovMatrix3f: {values: float*6}
  CovMatrix4f: {values: float*10}
  CovMatrix6f: {values: float*21}
  Quantity: {type: int32_t, value: float, error: float}
  TrackState: {location: int32_t, D0: float, phi: float, omega: float, Z0: float, tanLambda: float,
               time: float, referencePoint: Vector3f, covMatrix: CovMatrix6f}
datatypes:
  EventHeader:
    members: {eventNumber: uint64_t, runNumber: uint32_t, timeStamp: uint64_t, weight: double}
    vectors: {weights: double}
  MCParticle:
    members: {PDG: int32_t, generatorStatus: int32_t, simulatorStatus: int32_t, charge: float, time: float,
              mass: double, vertex: Vector3d, endpoint: Vector3d, momentum: Vector3d,
              momentumAtEndpoint: Vector3d, helicity: int32_t}
    many: {parents: MCParticle, daughters: MCParticle}
    defaults: {helicity: 9}
  GeneratorEventParameters:
    members: {sqrts: double, beamsPz: double*2, partonIds: int32_t*2, beamPolarizations: float*2}
    vectors: {crossSections: double, crossSectionErrors: double, weights: double}
    many: {signalVertexParticles: MCParticle}
  SimTrackerHit:
    members: {cellID: uint64_t, eDep: float, time: float, pathLength: float, quality: int32_t,
              position: Vector3d, momentum: Vector3f}
    one: {particle: MCParticle}
  CaloHitContribution:
    members: {PDG: int32_t, energy: float, time: float, stepPosition: Vector3f, stepLength: float}
    one: {particle: MCParticle}
  SimCalorimeterHit:
    members: {cellID: uint64_t, energy: float, position: Vector3f}
    many: {contributions: CaloHitContribution}
  RawCalorimeterHit:
    members: {cellID: uint64_t, amplitude: int32_t, timeStamp: int32_t}
  CalorimeterHit:
    members: {cellID: uint64_t, energy: float, energyError: float, time: float, position: Vector3f,
              type: int32_t}
  Cluster:
    members: {type: int32_t, energy: float, energyError: float, position: Vector3f,
              positionError: CovMatrix3f, iTheta: float, iPhi: float, directionError: Vector3f}
    vectors: {shapeParameters: float, subdetectorEnergies: float}
    many: {clusters: Cluster, hits: CalorimeterHit}
  TrackerHit3D:
    members: {cellID: uint64_t, type: int32_t, quality: int32_t, time: float, eDep: float, eDepError: float,
              position: Vector3d, covMatrix: CovMatrix3f}
  TrackerHitPlane:
    members: {cellID: uint64_t, type: int32_t, quality: int32_t, time: float, eDep: float, eDepError: float,
              u: Vector2f, v: Vector2f, du: float, dv: float, position: Vector3d, covMatrix: CovMatrix3f}
  SenseWireHit:
    members: {cellID: uint64_t, type: int32_t, quality: int32_t, time: float, eDep: float, eDepError: float,
              wireStereoAngle: float, wireAzimuthalAngle: float, position: Vector3d,
              positionAlongWireError: double, distanceToWire: float, distanceToWireError: float}
    vectors: {nElectrons: uint16_t}
  RawTimeSeries:
    members: {cellID: uint64_t, quality: int32_t, time: float, charge: float, interval: float}
    vectors: {adcCounts: int32_t}
  TimeSeries:
    members: {cellID: uint64_t, time: float, interval: float}
    vectors: {amplitude: float}
  Track:
    members: {type: int32_t, chi2: float, ndf: int32_t, Nholes: int32_t}
    vectors: {subdetectorHitNumbers: int32_t, subdetectorHoleNumbers: int32_t, trackStates: TrackState}
    many: {trackerHits: TrackerHit, tracks: Track}
  RecDqdx:
    members: {dQdx: Quantity}
    one: {track: Track}
  Vertex:
    members: {type: uint32_t, chi2: float, ndf: int32_t, position: Vector3f, covMatrix: CovMatrix3f,
              algorithmType: int32_t}
    vectors: {parameters: float}
    many: {particles: ReconstructedParticle}
  ReconstructedParticle:
    members: {PDG: int32_t, energy: float, momentum: Vector3f, referencePoint: Vector3f, charge: float,
              mass: float, goodnessOfPID: float, covMatrix: CovMatrix4f}
    many: {clusters: Cluster, tracks: Track, particles: ReconstructedParticle}
    one: {decayVertex: Vertex}
  ParticleID:
    members: {type: int32_t, PDG: int32_t, algorithmType: int32_t, likelihood: float}
    vectors: {parameters: float}
    one: {particle: ReconstructedParticle}
interfaces:
  TrackerHit: [TrackerHit3D, TrackerHitPlane, SenseWireHit]
links:
  RecoMCParticleLink: [ReconstructedParticle, MCParticle]
  CaloHitMCParticleLink: [CalorimeterHit, MCParticle]
  ClusterMCParticleLink: [Cluster, MCParticle]
  TrackMCParticleLink: [Track, MCParticle]
  CaloHitSimCaloHitLink: [CalorimeterHit, SimCalorimeterHit]
  TrackerHitSimTrackerHitLink: [TrackerHit, SimTrackerHit]
  VertexRecoParticleLink: [Vertex, ReconstructedParticle]
