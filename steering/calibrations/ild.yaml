# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: ILD_l2_v02
digitizers:
  ecal:
    pair_energy: 3.6e-09
    saturation: 0.38125
    threshold: 7.625e-05
    time_window: [-10.0, 100.0]
  hcal:
    angle_power: 0.65
    centred_step: 1.2e-07
    efficiency: 0.95
    gas_gap: 1.2
    link_steps: true
    max_off_plane: 0.0005
    min_separation: 0.5
    min_step_length: 0.001
    pad_gap: 0.408
    pad_pitch: 10.0
    polya_mean: 5.55942
    polya_scale: 2.42211
    spread_depth: 0.221368
    spread_range: 6
    thresholds: [0.114, 6.12, 16.83]
method: density
correction: power
ecal: {electromagnetic: 0.9647555, hadronic: 1.007513}
power:
  exponents: [0.3409032, 0.2533867, -0.3358843]
  gap_weight: 0.7012972
  gap_width: 60.0
  leakage_weight: 2.031321
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.5737435, 109.8893]
    max_hits: 1422.517
    second_fraction: [0.1467229, 0.2515959]
    third_fraction: [0.01739829, 0.1280372]
  linear: [0.03085201, 0.08321812, 0.3989535]
  quadratic:
  - [0.06745479, -0.0001056535, 6.110445e-08]
  - [0.02630768, 0.0001476892, -7.104261e-08]
  - [1.0e-10, 0.001108776, -6.636266e-07]
  split:
    at: 400.0
    low:
    - [0.06613871, -7.220437e-05, -1.618146e-08]
    - [0.05116564, -0.0001178477, 4.962218e-07]
    - [1.0e-10, 0.001219084, -1.159605e-06]
    high:
    - [0.03657799, -3.331557e-05, 2.258843e-08]
    - [0.1293609, -9.717911e-05, 6.19836e-08]
    - [1.0e-10, 0.001120592, -6.781893e-07]
    blend: 40.0
  polynomial: {'1': 0.04121826, '2': 0.04236655, '3': 0.3893184, '11': 6.672049e-05, '12': -0.0004493488, '13': -0.0003493631,
    '22': 0.001149197, '23': -0.001039262, '33': 0.003655554}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.3635502, 0.3569265, 0.5205342, 0.9227546]
  ecal_hits: [0.0619668, 0.0, 0.01682291, 0.0]
  N1: [0.07271646, 0.02599692, 0.05765002, 0.006170402]
  N2: [0.1332709, 0.0452296, 0.03809081, 0.07962064]
  N3: [0.07979071, 0.07979071, 0.07979071, 0.5996107]
  muon_energy: 1.626656
  response: {scale: 0.9467379, power: 1.014528, offset: 0.5877152, knee: 2.0}
photons:
  barrel: [0.8979918, 0.001220905]
  endcap: [0.8827879, 0.000998472]
  hcal_energy: 1.0
  response: {scale: 1.027631, power: 1.002657, offset: 1.200622e-17, knee: 0.5}
record:
  data:
    description: ''
    files: [0001.edm4hep.root, 0008.edm4hep.root, 0013.edm4hep.root, 0002.edm4hep.root, 0003.edm4hep.root, 0005.edm4hep.root,
      0007.edm4hep.root, 0009.edm4hep.root, 0010.edm4hep.root, 0014.edm4hep.root, 0015.edm4hep.root, 0016.edm4hep.root,
      0019.edm4hep.root, 0004.edm4hep.root, 0012.edm4hep.root, photons_fit.edm4hep.root, k0l_calibration.edm4hep.root]
    events: 3210
    hadrons: 3017
    hadron_energies: [0.5291, 109.9]
    photons: 11793
  cut_flow: {events: 3210, isolated neutral hadrons in the calorimeter: 3017, K0L with HCAL hits: 2323, at most 2 % of the energy in the ECAL: 1532,
    at most 2 % of the hits in the outer 145 mm: 1072}
  kept_from_paper: []
  fits:
    power:
      showers: 590
      chi2: 2.68
      errors:
        exponents: [0.09861, 0.09954, 0.1568]
        gap_weight: 0.1184
        leakage_weight: 0.4304
    linear:
      showers: 1072
      chi2: 0.7094
      errors: [0.002858, 0.01135, 0.01225]
    quadratic:
      showers: 1072
      chi2: 0.6328
      errors:
      - [0.006511, 2.63e-05, 2.045e-08]
      - [0.02476, 0.000102, 8.044e-08]
      - [0.0, 5.876e-05, 6.38e-08]
    split_low:
      showers: 577
      chi2: 0.6381
      errors:
      - [0.008891, 6.544e-05, 1.038e-07]
      - [0.03361, 0.0002545, 4.072e-07]
      - [0.0, 0.0001621, 3.475e-07]
    split_high:
      showers: 692
      chi2: 0.5404
      errors:
      - [0.03725, 9.514e-05, 5.503e-08]
      - [0.1406, 0.0003599, 2.096e-07]
      - [0.0, 6.928e-05, 7.348e-08]
    polynomial:
      showers: 858
      chi2: 0.746
      errors: {'1': 0.008889, '2': 0.03431, '3': 0.04326, '11': 7.466e-05, '12': 0.0005369, '13': 0.0003277, '22': 0.000993,
        '23': 0.001383, '33': 0.0009254}
      test_showers: 214
      test_chi2: 0.4497
    hadronic: {showers: 1300, chi2: 1.369, errors: 0.008917}
    electromagnetic: {showers: 11793, chi2: 0.7416, errors: 0.001911}
    photons:
      showers: 11793
      chi2: 0.7011
      errors:
        barrel: [0.006454, 0.000168]
        endcap: [0.006859, 0.0001846]
    density:
      showers: 3017
      chi2: 1.005
      errors:
        ecal_energy: [0.06724, 0.04829, 0.0734, 0.0133]
        ecal_hits: [0.003248, 0.0, 0.002594, 0.0]
        N1: [0.003962, 0.003337, 0.003913, 0.0]
        N2: [0.0126, 0.01184, 0.01274, 0.02001]
        N3: [0.0, 0.0, 0.0, 0.02025]
        muon_energy: 0.0558
