# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: ILD_l5_o2_v02
geometry:
  field: 3.5
  ecal:
    barrel_radius: 1804.8
    endcap_z: 2411.8
    outer_radius: 1000000000.0
    outer_z: 1000000000.0
    gaps_z: []
    sides: 8
    first_side_angle: 0.0
    cell_size: 5.09
    level_energies: null
    parts:
    - layout: barrel
      stave_angle: {first: -45.0, step: 45.0}
      gap_hits: true
      scale:
      - [0, 41.65309]
      - [20, 84.60786]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: true
      scale:
      - [0, 44.07765]
      - [20, 89.53275]
    - layout: ring
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 43.63039]
      - [20, 88.62424]
    stack: null
  hcal:
    barrel_radius: 2058.0
    endcap_z: 2650.0
    outer_radius: 3345.5
    outer_z: 3937.0
    gaps_z: [0.0, 2350.0]
    sides: 8
    first_side_angle: 0.0
    cell_size: 10.0
    level_energies: [0.0367023, 0.0745279, 0.363042]
    parts:
    - layout: barrel
      stave_angle: {first: 135.0, step: -45.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    - layout: ring
      stave_angle: {first: 180.0, step: -90.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    stack: null
  muon:
    barrel_radius: 4475.04
    endcap_z: 4072.0
    outer_radius: 1000000000.0
    outer_z: 1000000000.0
    gaps_z: []
    sides: 12
    first_side_angle: 0.0
    cell_size: 30.0
    level_energies: null
    parts:
    - layout: barrel
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 56.7]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 56.7]
    stack: null
digitizers:
  ecal:
    after_flight: false
    pair_energy: 3.6e-09
    part_thresholds: null
    photoelectrons: 15.0
    pixels: null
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
  muon: {after_flight: false, pair_energy: 0.0, part_thresholds: null, photoelectrons: 15.0, pixels: null, saturation: 0.03527,
    threshold: 0.0004409, time_window: null}
method: density
correction: power
ecal: {electromagnetic: 0.9722943, hadronic: 0.9965525}
power:
  exponents: [0.5058074, 0.4882222, 0.02680691]
  gap_weight: 0.5488528
  gap_width: 60.0
  leakage_weight: 1.344377
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.6064158, 109.9433]
    max_hits: 1566.255
    second_fraction: [0.08367485, 0.3417393]
    third_fraction: [0.0, 0.1370995]
  linear: [0.05502785, 0.006316608, 0.2837941]
  quadratic:
  - [0.07138051, -4.53746e-05, 6.263523e-08]
  - [0.007057217, -6.159628e-05, -9.037187e-08]
  - [1.0e-10, 0.0008378218, -4.025171e-07]
  split:
    at: 400.0
    low:
    - [0.05699513, 0.0001890786, -4.75285e-07]
    - [0.07967052, -0.001041482, 2.184039e-06]
    - [1.0e-10, 0.0007843052, -9.765433e-07]
    high:
    - [0.1020235, -0.000127871, 1.061e-07]
    - [-0.09446745, 0.000208985, -2.308645e-07]
    - [1.0e-10, 0.0008649639, -4.266556e-07]
    blend: 50.0
  polynomial: {'1': 0.07185049, '2': -0.03481982, '3': 0.1844241, '11': -9.85966e-05, '12': 0.0004149728, '13': 0.0012541,
    '22': 0.0004374119, '23': -0.008443936, '33': 0.007232925}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 34.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.327135, 0.2617665, 0.6915837, 0.9116684]
  ecal_hits: [0.07390433, 0.002796344, 0.005626151, 0.002012615]
  N1: [0.07583444, 0.0309677, 0.06163723, 0.01100557]
  N2: [0.09934019, 0.03625085, 0.001263322, 0.001263322]
  N3: [0.05675882, 0.05675882, 0.05675882, 0.5404313]
  muon_energy: 2.09004
  response: {scale: 0.9762646, power: 1.006455, offset: 0.2947756, knee: 2.0, endcap: 1.056018}
photons:
  ecal_energy: 0.7571598
  ecal_hits: 0.004579547
  response: {scale: 0.9921903, power: 1.036743, offset: 0.01423174, knee: 0.5, endcap: 1.004722}
errors:
  photons: {stochastic: 0.1461083, constant: 0.05575106}
  hadrons: {stochastic: 0.4840806, constant: 0.0}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 891
    hadrons: 975
    hadron_energies: [0.5265, 109.9]
    photons: 2136
  cut_flow: {events: 891, isolated hadron showers with |cos θ| ≤ 0.95: 975, 'of PDG code 130, with HCAL hits': 766, at most 2 % of the energy in the ECAL: 203,
    at most 2 % of the hits in the outer 145 mm: 161}
  kept_from_ild: []
  fits:
    power:
      showers: 320
      chi2: 2.583
      chi2_error: 0.418
      errors:
        exponents: [0.118, 0.1395, 0.2061]
        gap_weight: 0.2267
        leakage_weight: 0.5752
    linear:
      showers: 161
      chi2: 0.7996
      chi2_error: 0.1418
      errors: [0.004231, 0.0, 0.04774]
    quadratic:
      showers: 161
      chi2: 0.6522
      chi2_error: 0.128
      errors:
      - [0.01051, 7.313e-05, 4.985e-08]
      - [0.03286, 0.0002411, 1.683e-07]
      - [0.0, 0.0001964, 1.367e-07]
    split_low:
      showers: 125
      chi2: 0.4669
      chi2_error: 0.1127
      errors:
      - [0.01707, 0.0002118, 4.271e-07]
      - [0.05872, 0.0007698, 1.606e-06]
      - [0.0, 0.000559, 1.238e-06]
    split_high:
      showers: 56
      chi2: 0.9997
      chi2_error: 0.2684
      errors:
      - [0.2019, 0.0005094, 2.581e-07]
      - [0.6376, 0.001605, 8.241e-07]
      - [0.0, 0.0002272, 1.665e-07]
    polynomial:
      showers: 129
      chi2: 0.7645
      chi2_error: 0.1477
      errors: {'1': 0.03619, '2': 0.1155, '3': 0.132, '11': 0.0005882, '12': 0.003656, '13': 0.001498, '22': 0.005786,
        '23': 0.006039, '33': 0.003058}
      test_showers: 32
      test_chi2: 0.3607
    hadronic: {showers: 733, chi2: 1.346, chi2_error: 0.09772, errors: 0.01194}
    electromagnetic: {showers: 2136, chi2: 0.7398, chi2_error: 0.02734, errors: 0.003628}
    photons:
      showers: 2136
      chi2: 0.6733
      chi2_error: 0.02549
      errors:
        ecal_energy: 0.01984
        ecal_hits: 0.0004947
        response: {scale: 0.02376, power: 0.01139, offset: 0.03236, endcap: 0.008477}
    density:
      showers: 975
      chi2: 0.9609
      chi2_error: 0.1133
      errors:
        ecal_energy: [0.09579, 0.0773, 0.08235, 0.0345]
        ecal_hits: [0.005205, 0.003129, 0.003454, 0.002626]
        N1: [0.006446, 0.006506, 0.004006, 0.0]
        N2: [0.01835, 0.02057, 0.0, 0.0]
        N3: [0.0, 0.0, 0.0, 0.03208]
        muon_energy: 0.1005
        response: {scale: 0.04595, power: 0.01084, offset: 0.2196, endcap: 0.01259}
