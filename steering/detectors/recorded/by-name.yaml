# What a calibration was made for if it names its detector but has no `geometry`: the description that was shipped
# under that name when such files were written. It must not follow later changes to the descriptions.
ILD_l2_v02:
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
    outer_radius: 3395.54
    outer_z: 3937.0
    gaps_z: [470.0, 1410.0, 2350.0]
    sides: 8
    first_side_angle: 0.0
    cell_size: 10.406
    level_energies: [0.0367023, 0.0745279, 0.363042]
    parts:
    - layout: barrel
      stave_angle: {first: 135.0, step: 45.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    - layout: endcap
      stave_angle: {first: 0.0, step: 90.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    - layout: ring
      stave_angle: {first: 0.0, step: 90.0}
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
FCCee:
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
RPWELL_DHCAL:
  field: 0.0
  hcal:
    barrel_radius: 1000000000.0
    endcap_z: 1000.0
    outer_radius: 500.0
    outer_z: 2385.0
    gaps_z: []
    sides: 1
    first_side_angle: 0.0
    cell_size: 10.0
    level_energies: [0.09, 0.09, 0.09]
    parts:
    - layout: endcap
      stave_angle: {first: 0.0, step: 0.0}
      gap_hits: false
      scale:
      - [0, 1.0]
    stack:
      layers: 50
      width: 1000.0
      slices:
      - {material: G4_STAINLESS-STEEL, thickness: 20.0, sensitive: false}
      - {material: board, thickness: 1.6, sensitive: false}
      - {material: neon and methane, thickness: 3.0, sensitive: true}
      - {material: board, thickness: 3.1, sensitive: false}
      materials:
        board:
          density: 1.85
          elements: {Si: 28.0, O: 42.0, C: 27.0, H: 3.0}
        neon and methane:
          density: 0.00083
          elements: {Ne: 96.0, C: 3.0, H: 1.0}
SDHCAL_prototype:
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
