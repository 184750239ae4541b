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
ecal: {electromagnetic: 0.9692189, hadronic: 0.9896125}
power:
  exponents: [0.4667083, 0.5258067, 0.09659847]
  gap_weight: 0.5736695
  gap_width: 60.0
  leakage_weight: 1.313071
  leakage_depth: 150.0
formulas:
  range:
    energies: [0.6064158, 109.9433]
    max_hits: 1575.36
    second_fraction: [0.08381915, 0.3137146]
    third_fraction: [0.0, 0.1388225]
  linear: [0.05469367, 0.006344659, 0.2877333]
  quadratic:
  - [0.07397184, -5.674329e-05, 7.144077e-08]
  - [-0.003123063, -1.698469e-05, -1.186819e-07]
  - [1.0e-10, 0.0008308817, -4.070679e-07]
  split:
    at: 400.0
    low:
    - [0.05189228, 0.0002731697, -6.580469e-07]
    - [0.0960379, -0.001323801, 2.844837e-06]
    - [1.0e-10, 0.0007752302, -1.041772e-06]
    high:
    - [0.1160043, -0.0001678423, 1.301634e-07]
    - [-0.1410512, 0.0003304815, -2.975036e-07]
    - [1.0e-10, 0.0008889633, -4.533889e-07]
    blend: 50.0
  polynomial: {'1': 0.05366009, '2': 0.03983869, '3': 0.1731006, '11': -0.000307576, '12': 0.002314781, '13': 0.0004625353,
    '22': -0.003809764, '23': -0.004436324, '33': 0.00547292}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 34.0
    knots: [2, 8, 25, 70]
  ecal_energy: [0.3216833, 0.2486017, 0.7115636, 0.9099488]
  ecal_hits: [0.07404261, 0.002941645, 0.005642677, 0.001591311]
  N1: [0.07882118, 0.02713756, 0.06203422, 0.01093873]
  N2: [0.09550761, 0.04559214, 0.001268932, 0.001268932]
  N3: [0.05754666, 0.05754666, 0.05754666, 0.5376242]
  muon_energy: 2.093367
  response: {scale: 0.9356736, power: 1.015967, offset: 0.4882151, knee: 2.0, endcap: 1.055541}
photons:
  ecal_energy: 0.765927
  ecal_hits: 0.004348592
  response: {scale: 0.9997009, power: 1.033312, offset: 1.38311e-17, knee: 0.5, endcap: 1.000653}
errors:
  photons: {stochastic: 0.1490889, constant: 0.0259105}
  hadrons: {stochastic: 0.4712866, constant: 0.02227572}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 810
    hadrons: 839
    hadron_energies: [0.5265, 109.9]
    photons: 1291
  cut_flow: {events: 810, isolated hadron showers with |cos θ| ≤ 0.95: 839, 'of PDG code 130, with HCAL hits': 698, at most 2 % of the energy in the ECAL: 184,
    at most 2 % of the hits in the outer 145 mm: 142}
  kept_from_ild: []
  fits:
    power:
      showers: 298
      chi2: 2.476
      chi2_error: 0.4424
      errors:
        exponents: [0.1128, 0.1408, 0.2148]
        gap_weight: 0.2251
        leakage_weight: 0.5646
    linear:
      showers: 142
      chi2: 0.8544
      chi2_error: 0.1589
      errors: [0.004456, 0.0, 0.0488]
    quadratic:
      showers: 142
      chi2: 0.6953
      chi2_error: 0.1449
      errors:
      - [0.01249, 7.699e-05, 5.193e-08]
      - [0.04034, 0.0002511, 1.723e-07]
      - [0.0, 0.0001973, 1.374e-07]
    split_low:
      showers: 107
      chi2: 0.4984
      chi2_error: 0.1306
      errors:
      - [0.02, 0.0002464, 4.729e-07]
      - [0.06941, 0.0008927, 1.757e-06]
      - [0.0, 0.0005743, 1.265e-06]
    split_high:
      showers: 55
      chi2: 1.014
      chi2_error: 0.2764
      errors:
      - [0.2072, 0.0005227, 2.66e-07]
      - [0.6476, 0.001629, 8.387e-07]
      - [0.0, 0.0002338, 1.713e-07]
    polynomial:
      showers: 114
      chi2: 0.7142
      chi2_error: 0.1529
      errors: {'1': 0.02919, '2': 0.08705, '3': 0.1373, '11': 0.0003379, '12': 0.001957, '13': 0.001214, '22': 0.003033,
        '23': 0.00424, '33': 0.003315}
      test_showers: 28
      test_chi2: 1.19
    hadronic: {showers: 623, chi2: 1.382, chi2_error: 0.1109, errors: 0.01257}
    electromagnetic: {showers: 1291, chi2: 0.7242, chi2_error: 0.03396, errors: 0.004632}
    photons:
      showers: 1291
      chi2: 0.6651
      chi2_error: 0.03197
      errors:
        ecal_energy: 0.02445
        ecal_hits: 0.000615
        response: {scale: 0.03309, power: 0.01615, offset: 0.04544, endcap: 0.01077}
    density:
      showers: 839
      chi2: 0.9972
      chi2_error: 0.131
      errors:
        ecal_energy: [0.1086, 0.0838, 0.08675, 0.03476]
        ecal_hits: [0.005522, 0.003261, 0.003736, 0.002705]
        N1: [0.00699, 0.006835, 0.00426, 0.0]
        N2: [0.01971, 0.02261, 0.0, 0.0]
        N3: [0.0, 0.0, 0.0, 0.03247]
        muon_energy: 0.1013
        response: {scale: 0.04426, power: 0.01089, offset: 0.2176, endcap: 0.01281}
