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
ecal: {electromagnetic: 0.9648748, hadronic: 0.9947911}
power:
  exponents: [0.4606857, 0.3169798, -0.3400387]
  gap_weight: 0.7597647
  gap_width: 60.0
  leakage_weight: 1.968541
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.559867, 109.8893]
    max_hits: 1501.889
    second_fraction: [0.1413064, 0.2710145]
    third_fraction: [0.01020321, 0.1270823]
  linear: [0.03233767, 0.07463238, 0.40368]
  quadratic:
  - [0.06655862, -9.575551e-05, 5.271861e-08]
  - [0.02950671, 0.0001057737, -4.116148e-08]
  - [1.0e-10, 0.001108441, -6.469273e-07]
  split:
    at: 400.0
    low:
    - [0.06740421, -8.702107e-05, 2.82098e-08]
    - [0.03929877, 1.0512e-05, 1.732604e-07]
    - [1.0e-10, 0.001078474, -7.792874e-07]
    high:
    - [0.05538185, -7.042598e-05, 3.987455e-08]
    - [0.06461023, 2.272847e-05, 2.724092e-09]
    - [1.0e-10, 0.001119354, -6.579872e-07]
    blend: 50.0
  polynomial: {'1': 0.03546771, '2': 0.0481161, '3': 0.4405979, '11': 7.682246e-05, '12': -0.0005306699, '13': -0.0001556624,
    '22': 0.001479444, '23': -0.002435957, '33': 0.003997733}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.3371319, 0.3017124, 0.5479371, 0.8964307]
  ecal_hits: [0.06735251, 0.0, 0.01400315, 0.002774417]
  N1: [0.07634654, 0.02467971, 0.05499545, 0.006467534]
  N2: [0.1112178, 0.04670918, 0.04819803, 0.07349718]
  N3: [0.080736, 0.080736, 0.080736, 0.6078349]
  muon_energy: 1.622761
  response: {scale: 1.006511, power: 1.001966, offset: 0.3841077, knee: 2.0, endcap: 0.9760396}
photons:
  ecal_energy: 0.8955837
  ecal_hits: 0.001229197
  response: {scale: 1.029552, power: 1.00308, offset: 3.894483e-17, knee: 0.5, endcap: 0.9735855}
record:
  data:
    description: ''
    files: [0001.edm4hep.root, 0008.edm4hep.root, 0013.edm4hep.root, 0021.edm4hep.root, 0026.edm4hep.root, 0002.edm4hep.root,
      0003.edm4hep.root, 0005.edm4hep.root, 0007.edm4hep.root, 0009.edm4hep.root, 0010.edm4hep.root, 0014.edm4hep.root,
      0015.edm4hep.root, 0016.edm4hep.root, 0019.edm4hep.root, 0020.edm4hep.root, 0022.edm4hep.root, 0024.edm4hep.root,
      0004.edm4hep.root, 0012.edm4hep.root, 0025.edm4hep.root, photons_fit.edm4hep.root, k0l_calibration.edm4hep.root]
    events: 4165
    hadrons: 4103
    hadron_energies: [0.5291, 109.9]
    photons: 14329
  cut_flow: {events: 4165, isolated neutral hadrons in the calorimeter: 4103, K0L with HCAL hits: 3028, at most 2 % of the energy in the ECAL: 1747,
    at most 2 % of the hits in the outer 145 mm: 1239}
  kept_from_paper: []
  fits:
    power:
      showers: 1013
      chi2: 2.486
      errors:
        exponents: [0.07449, 0.07627, 0.1174]
        gap_weight: 0.08701
        leakage_weight: 0.2564
    linear:
      showers: 1239
      chi2: 0.6865
      errors: [0.002656, 0.01059, 0.01157]
    quadratic:
      showers: 1239
      chi2: 0.6031
      errors:
      - [0.005394, 2.308e-05, 1.799e-08]
      - [0.0205, 9.185e-05, 7.29e-08]
      - [0.0, 5.487e-05, 5.632e-08]
    split_low:
      showers: 679
      chi2: 0.5902
      errors:
      - [0.007229, 5.774e-05, 9.802e-08]
      - [0.02726, 0.0002261, 3.919e-07]
      - [0.0, 0.0001558, 3.45e-07]
    split_high:
      showers: 773
      chi2: 0.5469
      errors:
      - [0.03226, 8.242e-05, 4.754e-08]
      - [0.1219, 0.0003141, 1.834e-07]
      - [0.0, 6.378e-05, 6.416e-08]
    polynomial:
      showers: 991
      chi2: 0.6457
      errors: {'1': 0.00805, '2': 0.03261, '3': 0.04305, '11': 6.291e-05, '12': 0.0004567, '13': 0.000311, '22': 0.0008877,
        '23': 0.001366, '33': 0.0008592}
      test_showers: 248
      test_chi2: 0.7897
    hadronic: {showers: 2122, chi2: 1.399, errors: 0.006914}
    electromagnetic: {showers: 14329, chi2: 0.7449, errors: 0.001603}
    photons:
      showers: 14329
      chi2: 0.7109
      errors:
        ecal_energy: 0.00418
        ecal_hits: 0.0001187
        response: {scale: 0.005863, power: 0.001782, offset: 0.007924, endcap: 0.003047}
    density:
      showers: 4103
      chi2: 0.9718
      errors:
        ecal_energy: [0.05826, 0.03861, 0.05687, 0.02244]
        ecal_hits: [0.00289, 0.0, 0.002271, 0.001703]
        N1: [0.003197, 0.002795, 0.00351, 0.0]
        N2: [0.01016, 0.01015, 0.01156, 0.01882]
        N3: [0.0, 0.0, 0.0, 0.01902]
        muon_energy: 0.05476
        response: {scale: 0.02996, power: 0.006829, offset: 0.1488, endcap: 0.005475}
