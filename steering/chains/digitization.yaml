# ILD's calorimeter digitisation. Thresholds and saturations are deposited energies.
constants:
  digitization: [HcalDigi, EcalDigi, MuonDigi, LumiCalDigi, LHCalDigi]
processors:
  HcalDigi:
    type: Digitizer
    thresholds: [0.114, 6.12, 16.83]
  EcalDigi:
    type: AnalogueDigitizer
    calorimeter: ecal
    threshold: 7.625e-5   # 0.5 MIP
    saturation: 0.38125   # 2500 MIP
  MuonDigi: &unsmeared
    type: AnalogueDigitizer
    calorimeter: muon
    threshold: 4.409e-4   # 25 MeV once scaled
    saturation: 0.03527   # 2 GeV once scaled
    time_window: null
    pair_energy: 0
  LumiCalDigi:
    <<: *unsmeared
    calorimeter: lumical
    threshold: 4.0e-5
    saturation: null
  LHCalDigi:
    <<: *unsmeared
    calorimeter: lhcal
    threshold: 1.7e-4
    saturation: null
