# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: FCCee
geometry:
  field: 2.0
  ecal:
    barrel_radius: 2150.0
    endcap_z: 2307.0
    outer_radius: 1000000000.0
    outer_z: 1000000000.0
    gaps_z: []
    sides: 12
    first_side_angle: 0.0
    cell_size: 5.1
    level_energies: null
    parts:
    - layout: barrel
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 37.52272]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 38.74052]
    stack: null
  hcal:
    barrel_radius: 2400.0
    endcap_z: 2539.0
    outer_radius: 3566.0
    outer_z: 3705.0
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
      - [0, 45.99568]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 46.92525]
    - layout: ring
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 57.4588]
    stack: null
  muon:
    barrel_radius: 4479.0
    endcap_z: 3755.0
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
      - [0, 70.1]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 70.1]
    stack: null
digitizers:
  ecal:
    after_flight: true
    pair_energy: 0.0
    part_thresholds: null
    photoelectrons: 15.0
    pixels: null
    saturation: null
    threshold: 5.0e-05
    time_window: [-1.0, 10.0]
  hcal:
    after_flight: true
    pair_energy: 0.0
    part_thresholds: null
    photoelectrons: 15.0
    pixels: null
    saturation: null
    threshold: 0.00025
    time_window: [-1.0, 10.0]
  muon: {after_flight: false, pair_energy: 0.0, part_thresholds: null, photoelectrons: 15.0, pixels: null, saturation: 0.02853,
    threshold: 1.0e-06, time_window: null}
correction: none
ecal: {electromagnetic: 0.9798769, hadronic: 0.9798769}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 60.0
    knots: [1, 4, 12, 30]
  amplitudes: [0.03, 0.1, 0.35, 1.5]
  ecal_energy: [0.2, 0.2818191, 0.3757372, 0.7529912]
  ecal_hits: [0.05551927, 0.008019111, 0.008256316, 0.007504299]
  hcal_energy: [0.6455671, 0.6828663, 0.3263555, 0.2613273]
  hcal_hits: [0.07444111, 0.008545085, 0.05542245, 0.2135455]
  muon_energy: 1670.386
  response: {scale: 0.9387622, power: 1.014442, offset: 0.6699385, knee: 2.0, endcap: 1.018823}
photons:
  ecal_energy: 0.7674988
  ecal_hits: 0.004428109
  response: {scale: 0.9797383, power: 1.040473, offset: 4.247199e-16, knee: 0.5, endcap: 1.001185}
errors:
  photons: {stochastic: 0.1267003, constant: 0.04596202}
  hadrons: {stochastic: 0.4313263, constant: 0.0}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 441
    hadrons: 516
    hadron_energies: [0.6696, 105.4]
    photons: 2245
  cut_flow: {events: 441, isolated hadron showers with |cos θ| ≤ 0.95: 516}
  kept_from_ild: []
  fits:
    electromagnetic: {showers: 2245, chi2: 0.5563, chi2_error: 0.02089, errors: 0.002965}
    photons:
      showers: 2245
      chi2: 0.5138
      chi2_error: 0.02212
      errors:
        ecal_energy: 0.02932
        ecal_hits: 0.0006466
        response: {scale: 0.01027, power: 0.003764, offset: 0.01435, endcap: 0.006489}
    density:
      showers: 516
      chi2: 0.6261
      chi2_error: 0.09259
      errors:
        ecal_energy: [0.0, 0.08297, 0.1107, 0.08582]
        ecal_hits: [0.004571, 0.002448, 0.003152, 0.004119]
        hcal_energy: [1.169, 0.3074, 0.1249, 0.07713]
        hcal_hits: [0.03177, 0.03493, 0.03285, 0.0453]
        muon_energy: 325.0
        response: {scale: 0.06406, power: 0.01642, offset: 0.2972, endcap: 0.01431}
