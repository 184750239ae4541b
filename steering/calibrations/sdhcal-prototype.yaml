# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: SDHCAL_prototype
digitizers:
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
correction: none
formulas:
  range:
    energies: [0.6412454, 72.02658]
    max_hits: 1222.6
    second_fraction: [0.0625, 0.2922794]
    third_fraction: [0.0, 0.1520184]
  linear: [0.0337847, 0.07446385, 0.2630997]
  quadratic:
  - [0.04666389, -5.478853e-05, 4.204058e-08]
  - [0.08114589, -1.660561e-05, 1.043865e-08]
  - [1.0e-10, 0.0009203616, -6.546343e-07]
  split:
    at: 400.0
    low:
    - [0.04837189, -7.879651e-05, 8.673344e-08]
    - [0.08612937, 1.15341e-05, -6.837044e-08]
    - [1.0e-10, 0.0008659953, -5.91248e-07]
    high:
    - [0.03672737, -3.035571e-05, 2.883181e-08]
    - [0.09672064, -6.38418e-05, 4.101579e-08]
    - [1.0e-10, 0.0009528431, -6.947005e-07]
    blend: 50.0
  polynomial: {'1': 0.03866784, '2': 0.06096545, '3': 0.2587246, '11': 4.801259e-05, '12': -0.0002692657, '13': -0.0003870722,
    '22': 0.0008364614, '23': -0.001181766, '33': 0.003251}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.2950997, 0.2920779, 0.6181335, 0.8615799]
  ecal_hits: [0.07135274, 0.0, 0.0111312, 0.004811073]
  N1: [0.06985612, 0.02007296, 0.06314757, 0.006756941]
  N2: [0.09817414, 0.06167827, 0.05038244, 0.04242629]
  N3: [0.1950274, 0.05261994, 0.05261994, 0.4731992]
  muon_energy: 1.0
  response: {scale: 0.790172, power: 1.059864, offset: 1.361643, knee: 2.0, endcap: 1.0}
record:
  data:
    description: Geant4 (QGSP_BERT), π⁻ of 0.5 to 72 GeV along the prototype's axis
    files: [sd_train0.root, sd_train1.root]
    events: 3491
    hadrons: 3481
    hadron_energies: [0.6412, 72.03]
    photons: 0
  cut_flow: {events: 3491, isolated hadron showers with |cos θ| ≤ 1: 3481, 'of PDG code 211, with HCAL hits': 3481, at most 2 % of the energy in the ECAL: 3481,
    at most 100 % of the hits in the outer 145 mm: 3481}
  kept_from_ild: [density's ECAL weights]
  fits:
    linear:
      showers: 3481
      chi2: 0.487
      chi2_error: 0.02036
      errors: [0.001476, 0.005717, 0.00617]
    quadratic:
      showers: 3481
      chi2: 0.4376
      chi2_error: 0.01983
      errors:
      - [0.0024, 1.376e-05, 1.27e-08]
      - [0.009574, 5.362e-05, 4.937e-08]
      - [0.0, 3.435e-05, 3.733e-08]
    split_low:
      showers: 2569
      chi2: 0.406
      chi2_error: 0.0249
      errors:
      - [0.002901, 3.183e-05, 6.014e-08]
      - [0.01157, 0.0001242, 2.351e-07]
      - [0.0, 8.866e-05, 1.868e-07]
    split_high:
      showers: 1371
      chi2: 0.5278
      chi2_error: 0.02857
      errors:
      - [0.02324, 6.272e-05, 3.881e-08]
      - [0.09051, 0.000246, 1.529e-07]
      - [0.0, 4.157e-05, 4.41e-08]
    polynomial:
      showers: 2785
      chi2: 0.4938
      chi2_error: 0.02355
      errors: {'1': 0.00474, '2': 0.01839, '3': 0.02371, '11': 3.932e-05, '12': 0.0002818, '13': 0.0001981, '22': 0.0005524,
        '23': 0.0007265, '33': 0.0004309}
      test_showers: 696
      test_chi2: 0.3769
    density:
      showers: 3481
      chi2: 1.264
      chi2_error: 0.06141
      errors:
        ecal_energy: [0.0, 0.0, 0.0, 0.0]
        ecal_hits: [0.0, 0.0, 0.0, 0.0]
        N1: [0.003543, 0.002295, 0.003352, 0.0]
        N2: [0.01015, 0.008735, 0.0117, 0.02027]
        N3: [0.03402, 0.0, 0.0, 0.01586]
        muon_energy: 0.0
        response: {scale: 0.02454, power: 0.007639, offset: 0.1159}
