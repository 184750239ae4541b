# Events from ild-label or ild-overlay -> PFOs with links to their particles, and a comparison with truth and with
# perfect particle flow: the resolution's intrinsic part and its confusion, energies and hit purities by kind.
include: ild-reconstruct.yaml
execute: ["${reconstruction}", PFOTruth, TrueClustering, TrueAngles, TrueEnergy, TrueParticles, Confusion, Writer]
processors:
  PFOTruth: {type: PFOTruthLinker}
  TrueClustering: {type: PerfectClusterer, clusters: TrueShowers}
  TrueAngles: {type: AngularCorrection, input: TrueShowers, output: CorrectedTrueShowers}
  TrueEnergy: {type: EnergyEstimator, input: CorrectedTrueShowers, output: PerfectClusters}
  TrueParticles: {type: PFOBuilder, clusters: PerfectClusters, pfos: PerfectPFOs}
  Confusion: {type: FlowPerformance}
  Writer:
    collections: [PFOs, PFOMCLinks]
