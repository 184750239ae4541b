# CALICE's 1 m³ semi-digital prototype: 48 glass RPCs of 96 × 96 pads, with 2 cm of steel before each.
# Coatings and foils are left out. docs/detectors.md explains the keys.
name: SDHCAL_prototype
field: 0
calorimeters:
  hcal:
    endcap_z: 1000
    outer_radius: 499.488
    outer_z: 2344
    cell_size: 10.406
    level_energies: [0.0367023, 0.0745279, 0.363042]
    parts:
      - layout: endcap
        sim_hits: SimCalorimeterHits
        hits: SemiDigitalHits
        encoding: system:8,layer:8,x:32:-16,y:-16
    stack:
      layers: 48
      width: 998.976
      slices:
        - {material: G4_STAINLESS-STEEL, thickness: 20}   # the absorber and both walls of a cassette
        - {material: G4_AIR, thickness: 2.2}
        - {material: G4_Pyrex_Glass, thickness: 1.1}
        - {material: RPC gas, thickness: 1.2, sensitive: true}
        - {material: G4_Pyrex_Glass, thickness: 0.7}
        - {material: board, thickness: 2.8}   # with its chips
      materials:
        board: {density: 1.85, elements: {Si: 28, O: 42, C: 27, H: 3}}
        RPC gas: {density: 0.00415, elements: {C: 22.9, H: 1.9, F: 73, O: 1.6, S: 0.6}}   # TFE, CO₂, SF₆ 93:5:2
