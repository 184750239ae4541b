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
ecal: {electromagnetic: 0.9716661, hadronic: 0.9716661}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 60.0
    knots: [1, 4, 12, 30]
  amplitudes: [0.03, 0.1, 0.35, 1.5]
  ecal_energy: [0.2, 0.4003747, 0.4257157, 0.8070934]
  ecal_hits: [0.05168369, 0.007264673, 0.007515208, 0.004973883]
  hcal_energy: [0.3513534, 0.7437799, 0.2423099, 0.4247436]
  hcal_hits: [0.07766381, 0.01306836, 0.06485079, 0.1688835]
  muon_energy: 2009.434
  response: {scale: 0.9153086, power: 1.019668, offset: 0.8039169, knee: 2.0, endcap: 1.023885}
photons:
  ecal_energy: 0.7252431
  ecal_hits: 0.005321754
  response: {scale: 0.9647491, power: 1.05179, offset: 2.151106e-17, knee: 0.5, endcap: 1.003316}
errors:
  photons: {stochastic: 0.118478, constant: 0.07371655}
  hadrons: {stochastic: 0.412337, constant: 0.0}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 279
    hadrons: 295
    hadron_energies: [0.7083, 105.4]
    photons: 598
  cut_flow: {events: 279, isolated hadron showers with |cos θ| ≤ 0.95: 295}
  kept_from_ild: []
  fits:
    electromagnetic: {showers: 598, chi2: 0.5981, chi2_error: 0.04615, errors: 0.005541}
    photons:
      showers: 598
      chi2: 0.5415
      chi2_error: 0.04497
      errors:
        ecal_energy: 0.05479
        ecal_hits: 0.001213
        response: {scale: 0.02214, power: 0.008318, offset: 0.02931, endcap: 0.01398}
    density:
      showers: 295
      chi2: 0.598
      chi2_error: 0.06942
      errors:
        ecal_energy: [0.0, 0.09074, 0.1638, 0.08704]
        ecal_hits: [0.006453, 0.003703, 0.004289, 0.004554]
        hcal_energy: [1.509, 0.4058, 0.1653, 0.09599]
        hcal_hits: [0.041, 0.04547, 0.04177, 0.05353]
        muon_energy: 322.7
        response: {scale: 0.06888, power: 0.01746, offset: 0.3451, endcap: 0.01709}
