# CLDConfig's ECAL scales for its 10 ns window. The analogue HCAL needs nothing beyond the detector file's scales.
detector: FCCee
ecal: {electromagnetic: 1.01777, hadronic: 1.11491}
