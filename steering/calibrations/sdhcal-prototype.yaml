# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: SDHCAL_prototype
geometry:
  field: 0.0
  hcal:
    barrel_radius: 1000000000.0
    endcap_z: 1000.0
    outer_radius: 499.488
    outer_z: 2344.0
    gaps_z: []
    sides: 1
    first_side_angle: 0.0
    cell_size: 10.406
    level_energies: [0.0367023, 0.0745279, 0.363042]
    parts:
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    stack:
      layers: 48
      width: 998.976
      slices:
      - {material: G4_STAINLESS-STEEL, thickness: 20.0, sensitive: false}
      - {material: G4_AIR, thickness: 2.2, sensitive: false}
      - {material: G4_Pyrex_Glass, thickness: 1.1, sensitive: false}
      - {material: RPC gas, thickness: 1.2, sensitive: true}
      - {material: G4_Pyrex_Glass, thickness: 0.7, sensitive: false}
      - {material: board, thickness: 2.8, sensitive: false}
      materials:
        board:
          density: 1.85
          elements: {Si: 28.0, O: 42.0, C: 27.0, H: 3.0}
        RPC gas:
          density: 0.00415
          elements: {C: 22.9, H: 1.9, F: 73.0, O: 1.6, S: 0.6}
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
    energies: [1.643268, 109.9408]
    max_hits: 1639.34
    second_fraction: [0.08709508, 0.2725039]
    third_fraction: [0.0, 0.1467757]
  linear: [0.0312598, 0.07399202, 0.3038333]
  quadratic:
  - [0.08716955, -0.0002207169, 1.32078e-07]
  - [-0.06234379, 0.0006004225, -3.849069e-07]
  - [1.0e-10, 0.0007914002, -3.47991e-07]
  split:
    at: 400.0
    low:
    - [0.0499304, -7.100627e-05, 4.706669e-08]
    - [0.1057686, -0.0002308844, 3.998211e-07]
    - [1.0e-10, 0.0008756677, -6.110746e-07]
    high:
    - [0.07795646, -0.0001144495, 5.704852e-08]
    - [-0.04139562, 0.0002334429, -1.081511e-07]
    - [1.0e-10, 0.0008047933, -4.016045e-07]
    blend: 50.0
  polynomial: {'1': 0.02625263, '2': 0.111785, '3': 0.2351915, '11': -2.971943e-05, '12': 0.0003782746, '13': -0.0002526595,
    '22': -0.0002932268, '23': -0.002463927, '33': 0.004392015}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 35.0
    knots: [2, 8, 25, 70]
  ecal_energy: [1.0, 1.0, 1.0, 1.0]
  ecal_hits: [0.0, 0.0, 0.0, 0.0]
  N1: [0.06581321, 0.0219418, 0.04569668, 0.0315307]
  N2: [0.1210457, 0.04702303, 0.07045747, 0.03243458]
  N3: [0.1364941, 0.06076666, 0.06076666, 0.5475844]
  muon_energy: 1.0
  response: {scale: 0.8184139, power: 1.049726, offset: 1.657534, knee: 2.0, endcap: 1.0}
errors:
  photons: {stochastic: 0.17, constant: 0.01}
  hadrons: {stochastic: 0.4726441, constant: 0.07846504}
record:
  data:
    description: Geant4 (QGSP_BERT), π⁻ of 1.5 to 110 GeV along the prototype's axis
    files: [prototype_train.root]
    events: 1812
    hadrons: 1812
    hadron_energies: [1.643, 109.9]
    photons: 0
  cut_flow: {events: 1812, isolated hadron showers with |cos θ| ≤ 1: 1812, 'of PDG code 211, with HCAL hits': 1812, at most 2 % of the energy in the ECAL: 1812,
    at most 100 % of the hits in the outer 145 mm: 1812}
  kept_from_ild: []
  fits:
    linear:
      showers: 1812
      chi2: 0.6497
      chi2_error: 0.03541
      errors: [0.002243, 0.009351, 0.01015]
    quadratic:
      showers: 1812
      chi2: 0.601
      chi2_error: 0.03359
      errors:
      - [0.003532, 1.928e-05, 1.462e-08]
      - [0.01435, 7.783e-05, 5.894e-08]
      - [0.0, 4.475e-05, 3.667e-08]
    split_low:
      showers: 1371
      chi2: 0.4201
      chi2_error: 0.03235
      errors:
      - [0.004926, 5.024e-05, 9.775e-08]
      - [0.02013, 0.0002039, 3.951e-07]
      - [0.0, 0.0001186, 2.877e-07]
    split_high:
      showers: 667
      chi2: 0.8763
      chi2_error: 0.07823
      errors:
      - [0.03055, 7.375e-05, 3.864e-08]
      - [0.1183, 0.0002882, 1.519e-07]
      - [0.0, 5.457e-05, 4.364e-08]
    polynomial:
      showers: 1450
      chi2: 0.5554
      chi2_error: 0.03345
      errors: {'1': 0.006732, '2': 0.02674, '3': 0.02853, '11': 7.424e-05, '12': 0.0005572, '13': 0.0003251, '22': 0.001142,
        '23': 0.001297, '33': 0.0006348}
      test_showers: 362
      test_chi2: 0.7384
    density:
      showers: 1812
      chi2: 1.441
      chi2_error: 0.09425
      errors:
        ecal_energy: [0.0, 0.0, 0.0, 0.0]
        ecal_hits: [0.0, 0.0, 0.0, 0.0]
        N1: [0.005559, 0.003288, 0.004937, 0.01991]
        N2: [0.01585, 0.01248, 0.01611, 0.04372]
        N3: [0.04997, 0.0, 0.0, 0.02633]
        muon_energy: 0.0
        response: {scale: 0.0327, power: 0.009366, offset: 0.1688}
