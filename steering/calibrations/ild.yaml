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
ecal: {electromagnetic: 0.965857, hadronic: 0.9934156}
power:
  exponents: [0.4522021, 0.2832906, -0.3390627]
  gap_weight: 0.7254075
  gap_width: 60.0
  leakage_weight: 1.361731
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.559867, 109.8893]
    max_hits: 1484.324
    second_fraction: [0.1404661, 0.2698893]
    third_fraction: [0.009557474, 0.1271451]
  linear: [0.03383839, 0.0692712, 0.4060851]
  quadratic:
  - [0.068485, -0.0001018549, 5.8445e-08]
  - [0.02328006, 0.0001227056, -5.733324e-08]
  - [1.0e-10, 0.001123314, -6.595824e-07]
  split:
    at: 400.0
    low:
    - [0.07013697, -0.0001003018, 3.980288e-08]
    - [0.03958288, -6.162968e-05, 3.46856e-07]
    - [1.0e-10, 0.001266703, -1.186644e-06]
    high:
    - [0.05352327, -6.653301e-05, 3.98124e-08]
    - [0.07340623, 6.91748e-06, 2.976936e-09]
    - [1.0e-10, 0.001118218, -6.55221e-07]
    blend: 50.0
  polynomial: {'1': 0.0464943, '2': 0.008939038, '3': 0.4396132, '11': 4.736311e-05, '12': -0.0003553333, '13': -0.0002573577,
    '22': 0.001213249, '23': -0.001984919, '33': 0.003947771}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.2978561, 0.2954225, 0.6014425, 0.8779438]
  ecal_hits: [0.07056662, 0.0, 0.01196464, 0.003763653]
  N1: [0.07738911, 0.02477017, 0.05940596, 0.006767678]
  N2: [0.1007483, 0.04659151, 0.04325283, 0.07756857]
  N3: [0.08121702, 0.08121702, 0.08121702, 0.5979217]
  muon_energy: 1.733758
  response: {scale: 1.009342, power: 1.001212, offset: 0.3677749, knee: 2.0, endcap: 0.9755762}
photons:
  ecal_energy: 0.8912243
  ecal_hits: 0.001337692
  response: {scale: 1.029285, power: 1.0039, offset: 1.402884e-16, knee: 0.5, endcap: 0.9736323}
record:
  data:
    description: ddsim, ILD_l2_v02, QGSP_BERT. Single K0L from the origin, 1.5 to 110 GeV; uds dijets and mixed particles
      of continuous energies; photons of 0.1 to 130 GeV; and k0l_calibration
    files: [0001.edm4hep.root, 0008.edm4hep.root, 0013.edm4hep.root, 0021.edm4hep.root, 0026.edm4hep.root, 0030.edm4hep.root,
      0002.edm4hep.root, 0003.edm4hep.root, 0005.edm4hep.root, 0007.edm4hep.root, 0009.edm4hep.root, 0010.edm4hep.root,
      0014.edm4hep.root, 0015.edm4hep.root, 0016.edm4hep.root, 0019.edm4hep.root, 0020.edm4hep.root, 0022.edm4hep.root,
      0024.edm4hep.root, 0027.edm4hep.root, 0028.edm4hep.root, 0031.edm4hep.root, 0004.edm4hep.root, 0012.edm4hep.root,
      0025.edm4hep.root, photons_fit.edm4hep.root, k0l_calibration.edm4hep.root]
    events: 4660
    hadrons: 4716
    hadron_energies: [0.5291, 109.9]
    photons: 16736
  cut_flow: {events: 4660, isolated neutral hadrons in the calorimeter: 4716, K0L with HCAL hits: 3450, at most 2 % of the energy in the ECAL: 1863,
    at most 2 % of the hits in the outer 145 mm: 1331}
  kept_from_paper: []
  fits:
    power:
      showers: 1229
      chi2: 2.025
      chi2_error: 0.1684
      errors:
        exponents: [0.06874, 0.06831, 0.1049]
        gap_weight: 0.07927
        leakage_weight: 0.2344
    linear:
      showers: 1331
      chi2: 0.6848
      chi2_error: 0.09282
      errors: [0.002614, 0.01036, 0.01125]
    quadratic:
      showers: 1331
      chi2: 0.6048
      chi2_error: 0.09176
      errors:
      - [0.005156, 2.257e-05, 1.786e-08]
      - [0.01963, 8.972e-05, 7.227e-08]
      - [0.0, 5.403e-05, 5.592e-08]
    split_low:
      showers: 746
      chi2: 0.565
      chi2_error: 0.1577
      errors:
      - [0.006668, 5.403e-05, 9.277e-08]
      - [0.02545, 0.0002133, 3.735e-07]
      - [0.0, 0.0001498, 3.352e-07]
    split_high:
      showers: 808
      chi2: 0.5745
      chi2_error: 0.04223
      errors:
      - [0.03278, 8.412e-05, 4.864e-08]
      - [0.1236, 0.0003195, 1.871e-07]
      - [0.0, 6.347e-05, 6.42e-08]
    polynomial:
      showers: 1065
      chi2: 0.6294
      chi2_error: 0.09324
      errors: {'1': 0.008564, '2': 0.03463, '3': 0.04157, '11': 6.499e-05, '12': 0.0004835, '13': 0.0003216, '22': 0.00095,
        '23': 0.00138, '33': 0.0008899}
      test_showers: 266
      test_chi2: 0.8324
    hadronic: {showers: 2587, chi2: 1.38, chi2_error: 0.07841, errors: 0.006159}
    electromagnetic: {showers: 16736, chi2: 0.7468, chi2_error: 0.009589, errors: 0.001482}
    photons:
      showers: 16736
      chi2: 0.711
      chi2_error: 0.009822
      errors:
        ecal_energy: 0.004134
        ecal_hits: 0.0001152
        response: {scale: 0.005452, power: 0.001694, offset: 0.007375, endcap: 0.002822}
    density:
      showers: 4716
      chi2: 0.9504
      chi2_error: 0.03186
      errors:
        ecal_energy: [0.05321, 0.03454, 0.04985, 0.01968]
        ecal_hits: [0.002649, 0.0, 0.002023, 0.001511]
        N1: [0.003017, 0.002677, 0.003409, 0.0]
        N2: [0.009383, 0.009692, 0.01126, 0.01817]
        N3: [0.0, 0.0, 0.0, 0.0184]
        muon_energy: 0.06345
        response: {scale: 0.027, power: 0.006111, offset: 0.1346, endcap: 0.004956}
