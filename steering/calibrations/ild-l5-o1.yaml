# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.
detector: ILD_l5_o1_v02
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
      - [0, 40.33077]
      - [20, 81.9219]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: true
      scale:
      - [0, 42.67836]
      - [20, 86.69044]
    - layout: ring
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 42.2453]
      - [20, 85.81077]
    stack: null
  hcal:
    barrel_radius: 2058.0
    endcap_z: 2650.0
    outer_radius: 3345.5
    outer_z: 3937.0
    gaps_z: [0.0, 2350.0]
    sides: 8
    first_side_angle: 0.0
    cell_size: 30.0
    level_energies: null
    parts:
    - layout: barrel
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 58.43326]
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      mip_deposit: 0.0004725
      gap_hits: false
      scale:
      - [0, 60.49081]
    - layout: ring
      stave_angle: {first: 0.0, step: 0.0}
      mip_deposit: 0.0004875
      gap_hits: false
      scale:
      - [0, 71.78269]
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
    photoelectrons: 15.0
    pixels: null
    saturation: 0.39375
    threshold: 7.875e-05
    time_window: [-10.0, 100.0]
  hcal:
    after_flight: false
    pair_energy: 3.6e-09
    photoelectrons: 15.0
    pixels: 2000
    saturation: null
    threshold: 0.00024625
    time_window: [-10.0, 100.0]
  muon: {after_flight: false, pair_energy: 0.0, photoelectrons: 15.0, pixels: null, saturation: 0.03527, threshold: 0.0004409,
    time_window: null}
correction: none
ecal: {electromagnetic: 1.002039, hadronic: 1.002039}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 60.0
    knots: [1, 4, 12, 30]
  amplitudes: [0.03, 0.1, 0.35, 1.5]
  ecal_energy: [0.3259328, 0.2, 0.8610633, 0.8428448]
  ecal_hits: [0.06435691, 0.003529552, 0.006721378, 0.0]
  hcal_energy: [1.542962, 0.4485008, 0.4393695, 0.6072399]
  hcal_hits: [0.06657634, 0.0, 0.06202602, 0.1803186]
  muon_energy: 1.0
  response: {scale: 1.14596, power: 0.9698414, offset: 0.0169637, knee: 2.0, endcap: 1.0}
photons:
  ecal_energy: 0.7813957
  ecal_hits: 0.004580473
  response: {scale: 1.000443, power: 1.033738, offset: 1.676466e-17, knee: 0.5, endcap: 1.002284}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 144
    hadrons: 226
    hadron_energies: [0.5265, 68.89]
    photons: 1358
  cut_flow: {events: 144, isolated hadron showers with |cos θ| ≤ 0.95: 226}
  kept_from_ild: []
  fits:
    electromagnetic: {showers: 1358, chi2: 0.7223, chi2_error: 0.03238, errors: 0.004696}
    photons:
      showers: 1358
      chi2: 0.6586
      chi2_error: 0.03023
      errors:
        ecal_energy: 0.02521
        ecal_hits: 0.0006136
        response: {scale: 0.03266, power: 0.01606, offset: 0.04476, endcap: 0.01051}
    density:
      showers: 226
      chi2: 0.5404
      chi2_error: 0.1082
      errors:
        ecal_energy: [0.1924, 0.0, 0.1498, 0.1103]
        ecal_hits: [0.009273, 0.002854, 0.005717, 0.0]
        hcal_energy: [0.4282, 0.2307, 0.1699, 0.1675]
        hcal_hits: [0.01851, 0.0, 0.02326, 0.06736]
        muon_energy: 0.0
        response: {scale: 0.2571, power: 0.06319, offset: 0.8811}
