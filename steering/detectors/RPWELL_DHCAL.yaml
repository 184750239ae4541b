# The 50-layer digital calorimeter of the graph network paper: 1 m² of RPWELL chambers behind 2 cm of steel each.
# The paper does not list a chamber's slices; these are typical ones. docs/detectors.md explains the keys.
name: RPWELL_DHCAL
field: 0
calorimeters:
  hcal:
    endcap_z: 1000
    outer_radius: 500
    outer_z: 2385
    cell_size: 10
    level_energies: [0.09, 0.09, 0.09]   # a digital readout gives level 1 only
    parts:
      - layout: endcap
        sim_hits: SimCalorimeterHits
        hits: DigitalHits
        encoding: system:8,layer:8,x:32:-16,y:-16
    stack:
      layers: 50
      width: 1000
      slices:
        - {material: G4_STAINLESS-STEEL, thickness: 20}
        - {material: board, thickness: 1.6}   # the cathode
        - {material: neon and methane, thickness: 3, sensitive: true}
        - {material: board, thickness: 3.1}   # the WELL, the resistive plate and the anode
      materials:
        board: {density: 1.85, elements: {Si: 28, O: 42, C: 27, H: 3}}
        neon and methane: {density: 0.00083, elements: {Ne: 96, C: 3, H: 1}}
