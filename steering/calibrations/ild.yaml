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
ecal: {electromagnetic: 0.9654687, hadronic: 0.99053}
power:
  exponents: [0.4576318, 0.2854309, -0.2930719]
  gap_weight: 0.7183715
  gap_width: 60.0
  leakage_weight: 1.958726
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.559867, 109.8893]
    max_hits: 1491.912
    second_fraction: [0.1420453, 0.2697925]
    third_fraction: [0.00949597, 0.1271491]
  linear: [0.03325946, 0.07075815, 0.4060733]
  quadratic:
  - [0.06767517, -9.966225e-05, 5.649567e-08]
  - [0.02603679, 0.0001155434, -5.186705e-08]
  - [1.0e-10, 0.001118647, -6.540266e-07]
  split:
    at: 400.0
    low:
    - [0.06797, -8.574059e-05, 1.913467e-08]
    - [0.04620033, -0.0001102024, 4.174544e-07]
    - [1.0e-10, 0.001273921, -1.202954e-06]
    high:
    - [0.0550495, -7.12216e-05, 4.209577e-08]
    - [0.06813785, 2.429858e-05, -6.982905e-09]
    - [1.0e-10, 0.001112218, -6.483688e-07]
    blend: 50.0
  polynomial: {'1': 0.03924653, '2': 0.04425886, '3': 0.4182437, '11': 3.454561e-05, '12': -0.0001188254, '13': -0.0005571971,
    '22': 0.0004240903, '23': -0.0005394823, '33': 0.003613671}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.2921096, 0.3053526, 0.6133355, 0.880085]
  ecal_hits: [0.0700121, 0.0, 0.01149657, 0.003746496]
  N1: [0.07783455, 0.02473632, 0.05446781, 0.006651893]
  N2: [0.1037513, 0.0453966, 0.05245972, 0.06672769]
  N3: [0.08121466, 0.08121466, 0.08121466, 0.6146032]
  muon_energy: 1.64426
  response: {scale: 1.008453, power: 1.001511, offset: 0.3676408, knee: 2.0, endcap: 0.9743904}
photons:
  ecal_energy: 0.8928383
  ecal_hits: 0.001295479
  response: {scale: 1.029138, power: 1.003768, offset: 4.17476e-17, knee: 0.5, endcap: 0.9732612}
record:
  data:
    description: ''
    files: [0001.edm4hep.root, 0008.edm4hep.root, 0013.edm4hep.root, 0021.edm4hep.root, 0026.edm4hep.root, 0030.edm4hep.root,
      0002.edm4hep.root, 0003.edm4hep.root, 0005.edm4hep.root, 0007.edm4hep.root, 0009.edm4hep.root, 0010.edm4hep.root,
      0014.edm4hep.root, 0015.edm4hep.root, 0016.edm4hep.root, 0019.edm4hep.root, 0020.edm4hep.root, 0022.edm4hep.root,
      0024.edm4hep.root, 0027.edm4hep.root, 0028.edm4hep.root, 0004.edm4hep.root, 0012.edm4hep.root, 0025.edm4hep.root,
      photons_fit.edm4hep.root, k0l_calibration.edm4hep.root]
    events: 4595
    hadrons: 4587
    hadron_energies: [0.5291, 109.9]
    photons: 15962
  cut_flow: {events: 4595, isolated neutral hadrons in the calorimeter: 4587, K0L with HCAL hits: 3391, at most 2 % of the energy in the ECAL: 1845,
    at most 2 % of the hits in the outer 145 mm: 1314}
  kept_from_paper: []
  fits:
    power:
      showers: 1203
      chi2: 2.409
      chi2_error: 0.3293
      errors:
        exponents: [0.06905, 0.06929, 0.1073]
        gap_weight: 0.07885
        leakage_weight: 0.2435
    linear:
      showers: 1314
      chi2: 0.6894
      chi2_error: 0.09396
      errors: [0.00262, 0.0104, 0.01126]
    quadratic:
      showers: 1314
      chi2: 0.6101
      chi2_error: 0.09288
      errors:
      - [0.005251, 2.268e-05, 1.778e-08]
      - [0.02, 9.004e-05, 7.179e-08]
      - [0.0, 5.354e-05, 5.506e-08]
    split_low:
      showers: 729
      chi2: 0.5753
      chi2_error: 0.1614
      errors:
      - [0.006917, 5.539e-05, 9.434e-08]
      - [0.02628, 0.0002178, 3.784e-07]
      - [0.0, 0.0001502, 3.357e-07]
    split_high:
      showers: 806
      chi2: 0.5749
      chi2_error: 0.04202
      errors:
      - [0.03254, 8.327e-05, 4.799e-08]
      - [0.1228, 0.0003165, 1.846e-07]
      - [0.0, 6.276e-05, 6.311e-08]
    polynomial:
      showers: 1051
      chi2: 0.5691
      chi2_error: 0.07203
      errors: {'1': 0.00801, '2': 0.03098, '3': 0.0382, '11': 6.723e-05, '12': 0.0004974, '13': 0.0003202, '22': 0.000975,
        '23': 0.001355, '33': 0.0008739}
      test_showers: 263
      test_chi2: 1.065
    hadronic: {showers: 2492, chi2: 1.382, chi2_error: 0.08019, errors: 0.006219}
    electromagnetic: {showers: 15962, chi2: 0.7465, chi2_error: 0.00983, errors: 0.001521}
    photons:
      showers: 15962
      chi2: 0.7118
      chi2_error: 0.01009
      errors:
        ecal_energy: 0.004148
        ecal_hits: 0.0001162
        response: {scale: 0.005569, power: 0.001718, offset: 0.007533, endcap: 0.002913}
    density:
      showers: 4587
      chi2: 0.9689
      chi2_error: 0.0329
      errors:
        ecal_energy: [0.05424, 0.03582, 0.05086, 0.01988]
        ecal_hits: [0.002713, 0.0, 0.002071, 0.001531]
        N1: [0.003036, 0.002672, 0.003429, 0.0]
        N2: [0.009571, 0.009755, 0.01134, 0.01847]
        N3: [0.0, 0.0, 0.0, 0.01854]
        muon_energy: 0.05624
        response: {scale: 0.02737, power: 0.006193, offset: 0.1367, endcap: 0.005051}
