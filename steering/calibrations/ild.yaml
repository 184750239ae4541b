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
  muon: {threshold: 4.409e-4, saturation: 0.03527, time_window: null, pair_energy: 0.0}
method: density
correction: power
ecal: {electromagnetic: 0.9658673, hadronic: 0.9928741}
power:
  exponents: [0.453381, 0.2787832, -0.3196096]
  gap_weight: 0.7403508
  gap_width: 60.0
  leakage_weight: 1.313971
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.559867, 109.8893]
    max_hits: 1501.474
    second_fraction: [0.1370357, 0.2706624]
    third_fraction: [0.00780092, 0.1271346]
  linear: [0.03386655, 0.06943462, 0.4038397]
  quadratic:
  - [0.06600629, -9.342267e-05, 5.211563e-08]
  - [0.03125175, 0.0001014369, -4.469104e-08]
  - [1.0e-10, 0.001096397, -6.277341e-07]
  split:
    at: 400.0
    low:
    - [0.06746337, -9.474272e-05, 4.254906e-08]
    - [0.05023705, -8.85677e-05, 3.531963e-07]
    - [1.0e-10, 0.001253045, -1.189058e-06]
    high:
    - [0.0573967, -7.384962e-05, 4.239612e-08]
    - [0.05520644, 4.936824e-05, -1.986301e-08]
    - [1.0e-10, 0.00109243, -6.247102e-07]
    blend: 50.0
  polynomial: {'1': 0.04274237, '2': 0.04246571, '3': 0.3577532, '11': 7.192808e-05, '12': -0.0006020824, '13': 5.760714e-06,
    '22': 0.001721062, '23': -0.002938808, '33': 0.004735524}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.2950997, 0.2920779, 0.6181335, 0.8615799]
  ecal_hits: [0.07135274, 0.0, 0.0111312, 0.004811073]
  N1: [0.07781305, 0.02416976, 0.05914155, 0.006773311]
  N2: [0.09778546, 0.05081575, 0.04379156, 0.07532229]
  N3: [0.08076793, 0.08076793, 0.08076793, 0.6009914]
  muon_energy: 1.71782
  response: {scale: 1.006409, power: 1.001802, offset: 0.357956, knee: 2.0, endcap: 0.9755284}
photons:
  ecal_energy: 0.8885903
  ecal_hits: 0.00140695
  response: {scale: 1.027913, power: 1.004618, offset: 3.480045e-17, knee: 0.5, endcap: 0.9743956}
record:
  data:
    description: ddsim, ILD_l2_v02, QGSP_BERT. Single K0L from the origin, 1.5 to 110 GeV; uds dijets and mixed particles
      of continuous energies; photons of 0.1 to 130 GeV; and k0l_calibration
    files: [0001.edm4hep.root, 0008.edm4hep.root, 0013.edm4hep.root, 0017.edm4hep.root, 0021.edm4hep.root, 0026.edm4hep.root,
      0030.edm4hep.root, 0002.edm4hep.root, 0003.edm4hep.root, 0005.edm4hep.root, 0007.edm4hep.root, 0009.edm4hep.root,
      0010.edm4hep.root, 0014.edm4hep.root, 0015.edm4hep.root, 0016.edm4hep.root, 0019.edm4hep.root, 0020.edm4hep.root,
      0022.edm4hep.root, 0024.edm4hep.root, 0027.edm4hep.root, 0028.edm4hep.root, 0031.edm4hep.root, 0032.edm4hep.root,
      0033.edm4hep.root, 0004.edm4hep.root, 0012.edm4hep.root, 0025.edm4hep.root, photons_fit.edm4hep.root, k0l_calibration.edm4hep.root]
    events: 5090
    hadrons: 5216
    hadron_energies: [0.5245, 109.9]
    photons: 18252
  cut_flow: {events: 5090, isolated hadron showers with |cos θ| ≤ 0.95: 5216, 'of PDG code 130, with HCAL hits': 3825,
    at most 2 % of the energy in the ECAL: 1962, at most 2 % of the hits in the outer 145 mm: 1404}
  kept_from_paper: []
  fits:
    power:
      showers: 1433
      chi2: 1.992
      chi2_error: 0.1518
      errors:
        exponents: [0.06246, 0.06268, 0.09622]
        gap_weight: 0.06994
        leakage_weight: 0.227
    linear:
      showers: 1404
      chi2: 0.6757
      chi2_error: 0.08816
      errors: [0.002501, 0.01003, 0.01108]
    quadratic:
      showers: 1404
      chi2: 0.5943
      chi2_error: 0.08713
      errors:
      - [0.0049, 2.168e-05, 1.709e-08]
      - [0.01881, 8.675e-05, 6.971e-08]
      - [0.0, 5.182e-05, 5.301e-08]
    split_low:
      showers: 796
      chi2: 0.5482
      chi2_error: 0.1479
      errors:
      - [0.006423, 5.294e-05, 9.159e-08]
      - [0.02478, 0.0002113, 3.723e-07]
      - [0.0, 0.0001483, 3.309e-07]
    split_high:
      showers: 842
      chi2: 0.5732
      chi2_error: 0.04102
      errors:
      - [0.03139, 8.064e-05, 4.653e-08]
      - [0.1185, 0.0003073, 1.799e-07]
      - [0.0, 6.059e-05, 6.062e-08]
    polynomial:
      showers: 1123
      chi2: 0.5846
      chi2_error: 0.08995
      errors: {'1': 0.007668, '2': 0.03053, '3': 0.0406, '11': 6.41e-05, '12': 0.0004727, '13': 0.0003151, '22': 0.0009326,
        '23': 0.001309, '33': 0.0007791}
      test_showers: 281
      test_chi2: 0.8567
    hadronic: {showers: 2960, chi2: 1.362, chi2_error: 0.06981, errors: 0.00562}
    electromagnetic: {showers: 18252, chi2: 0.7459, chi2_error: 0.009116, errors: 0.001406}
    photons:
      showers: 18252
      chi2: 0.7099
      chi2_error: 0.009322
      errors:
        ecal_energy: 0.004086
        ecal_hits: 0.000113
        response: {scale: 0.005202, power: 0.001635, offset: 0.007049, endcap: 0.002695}
    density:
      showers: 5216
      chi2: 0.9367
      chi2_error: 0.02964
      errors:
        ecal_energy: [0.04666, 0.03096, 0.04587, 0.01766]
        ecal_hits: [0.002447, 0.0, 0.001866, 0.001375]
        N1: [0.002803, 0.002521, 0.003274, 0.0]
        N2: [0.008869, 0.009144, 0.01082, 0.01763]
        N3: [0.0, 0.0, 0.0, 0.01797]
        muon_energy: 0.06201
        response: {scale: 0.02475, power: 0.005599, offset: 0.1239, endcap: 0.004549}
