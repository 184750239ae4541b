# CLDConfig's ECAL scales for its 10 ns window. The analogue HCAL needs nothing beyond the detector file's scales.
detector: FCCee
digitizers:
  ecal: {threshold: 5.0e-5, saturation: null, time_window: [-1, 22], pair_energy: 0}
  hcal: {threshold: 2.5e-4, saturation: null, time_window: [-1, 22], pair_energy: 0}
ecal: {electromagnetic: 1.01777, hadronic: 1.11491}
