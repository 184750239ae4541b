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
    part_thresholds: null
    photoelectrons: 15.0
    pixels: null
    saturation: 0.39375
    threshold: 7.875e-05
    time_window: [-10.0, 100.0]
  hcal:
    after_flight: false
    pair_energy: 3.6e-09
    part_thresholds: null
    photoelectrons: 15.0
    pixels: 2000
    saturation: null
    threshold: 0.00024625
    time_window: [-10.0, 100.0]
  muon: {after_flight: false, pair_energy: 0.0, part_thresholds: null, photoelectrons: 15.0, pixels: null, saturation: 0.03527,
    threshold: 0.0004409, time_window: null}
correction: none
ecal: {electromagnetic: 1.004938, hadronic: 1.004938}
density:
  ecal:
    radius: 20.0
    knots: [1, 6, 25, 100]
  hcal:
    radius: 60.0
    knots: [1, 4, 12, 30]
  amplitudes: [0.03, 0.1, 0.35, 1.5]
  ecal_energy: [0.3279772, 0.2407056, 0.7229444, 0.883302]
  ecal_hits: [0.06835827, 0.006349335, 0.004768099, 0.003780546]
  hcal_energy: [0.2, 0.5337387, 0.3659491, 0.5872618]
  hcal_hits: [0.1116109, 0.02449333, 0.06820651, 0.128585]
  muon_energy: 2.261405
  response: {scale: 1.015543, power: 0.9987667, offset: 0.132098, knee: 2.0, endcap: 1.000781}
photons:
  ecal_energy: 0.7830036
  ecal_hits: 0.004581052
  response: {scale: 0.9940931, power: 1.035873, offset: 0.01218363, knee: 0.5, endcap: 1.004583}
errors:
  photons: {stochastic: 0.1486049, constant: 0.04492762}
  hadrons: {stochastic: 0.4434586, constant: 0.0}
record:
  data:
    description: ddsim and the experiment's tracking, on the mixed events of recipes/generate.py
    files: [fitted.root]
    events: 891
    hadrons: 978
    hadron_energies: [0.5265, 109.9]
    photons: 2135
  cut_flow: {events: 891, isolated hadron showers with |cos θ| ≤ 0.95: 978}
  kept_from_ild: []
  fits:
    electromagnetic: {showers: 2135, chi2: 0.7357, chi2_error: 0.0268, errors: 0.003752}
    photons:
      showers: 2135
      chi2: 0.6692
      chi2_error: 0.02494
      errors:
        ecal_energy: 0.02051
        ecal_hits: 0.0004964
        response: {scale: 0.02402, power: 0.01155, offset: 0.0327, endcap: 0.008469}
    density:
      showers: 978
      chi2: 0.75
      chi2_error: 0.1261
      errors:
        ecal_energy: [0.1074, 0.07423, 0.07473, 0.02946]
        ecal_hits: [0.005202, 0.002832, 0.003065, 0.002242]
        hcal_energy: [0.0, 0.1389, 0.06092, 0.02376]
        hcal_hits: [0.007942, 0.006048, 0.009423, 0.01392]
        muon_energy: 0.1424
        response: {scale: 0.04203, power: 0.009547, offset: 0.2009, endcap: 0.008635}
