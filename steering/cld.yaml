# A ddsim file of CLD, whose HCAL is analogue -> PFOs, with tracks made from the simulated tracker hits.
constants:
  detector: CLD_o2_v06
  calibration: cld
execute: [Tracking, Digitization, TrackSelection, Photons, Clustering, Energy, Particles, Summary, Writer]
groups:
  Digitization:
    execute: [EcalDigi, HcalDigi, MuonDigi]
    type: AnalogueDigitizer
    saturation: null
    pair_energy: 0
    time_window: [-1, 22]   # CLDConfig's 10 ns, after up to 12 ns of flight
processors:
  Tracking:
    type: TrackMaker
  # The thresholds are CLDConfig's.
  EcalDigi:
    calorimeter: ecal
    threshold: 5e-5
  HcalDigi:
    calorimeter: hcal
    threshold: 2.5e-4
  MuonDigi:
    calorimeter: muon
    threshold: 1e-6
    saturation: 0.02853   # 2 GeV once scaled
    time_window: null
  TrackSelection:
    type: TrackSelector
  Photons:
    type: PhotonFinder
  Clustering:
    type: Clusterer
    photons: PhotonCandidates
    merge_gap: {ecal: 50, hcal: 250}
  Energy:
    type: EnergyEstimator
    input: Showers
  Particles:
    type: PFOBuilder
  Summary:
    type: PFOSummary
  Writer:
    type: PFOWriter
