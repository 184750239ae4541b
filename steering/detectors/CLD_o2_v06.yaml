# CLD, the FCC-ee detector with a SiW ECAL and an analogue scintillator HCAL. Units are mm, GeV, tesla and degrees.
# Dimensions are k4geo's (the same from CLD_o2_v05 to v08), names and scales CLDConfig's for its 10 ns window.
# The LumiCal is left out, as it is from CLD's own particle flow.
name: FCCee   # as ddsim records it
recorded_as: [CLD_o2_v05, CLD_o2_v06, CLD_o2_v07, CLD_o2_v08]
field: 2.0
tracker:
  radius: 2136   # of the outermost sensors
  half_length: 2190
  silicon:
    - VertexBarrelCollection
    - VertexEndcapCollection
    - InnerTrackerBarrelCollection
    - InnerTrackerEndcapCollection
    - OuterTrackerBarrelCollection
    - OuterTrackerEndcapCollection
  tracks: SiTracks_Refitted
  track_links: SiTracksMCTruthLink
calorimeters:
  ecal:
    barrel_radius: 2150
    endcap_z: 2307
    sides: 12
    cell_size: 5.1
    parts:
      - layout: barrel
        sim_hits: ECalBarrelCollection
        hits: ECALBarrel
        encoding: &cells system:5,side:2,module:8,stave:4,layer:9,submodule:4,x:32:-16,y:-16
        scale: {0: 37.52272}
      - layout: endcap
        sim_hits: ECalEndcapCollection
        hits: ECALEndcap
        encoding: *cells
        scale: {0: 38.74052}
  hcal:
    barrel_radius: 2400
    endcap_z: 2539
    outer_radius: 3566
    outer_z: 3705
    sides: 12
    cell_size: 30
    parts:
      - layout: barrel
        sim_hits: HCalBarrelCollection
        hits: HCALBarrel
        encoding: *cells
        scale: {0: 45.99568}
      - layout: endcap
        sim_hits: HCalEndcapCollection
        hits: HCALEndcap
        encoding: *cells
        scale: {0: 46.92525}
      - layout: ring
        sim_hits: HCalRingCollection
        hits: HCALOther
        encoding: *cells
        scale: {0: 57.4588}
  muon:
    barrel_radius: 4479
    endcap_z: 3755
    sides: 12
    cell_size: 30
    joined_hits: MUON
    parts:
      - layout: barrel
        sim_hits: YokeBarrelCollection
        hits: MuonYokeBarrelCollection
        encoding: system:5,side:2,layer:9,module:8,stave:4,submodule:4,x:32:-16,y:-16
        scale: {0: 70.1}
      - layout: endcap
        sim_hits: YokeEndcapCollection
        hits: MuonYokeEndcapCollection
        encoding: *cells
        scale: {0: 70.1}
steering:
  constants:
    calibration: cld
    reclusterer: cld-reclusterer
    digitization: [EcalDigi, HcalDigi, MuonDigi]
  processors:
    EcalDigi: &plain
      type: AnalogueDigitizer
      calorimeter: ecal
      threshold: 5e-5
      saturation: null
      pair_energy: 0
      time_window: [-1, 10]
      after_flight: true
    HcalDigi:
      <<: *plain
      calorimeter: hcal
      threshold: 2.5e-4
    MuonDigi:
      <<: *plain
      calorimeter: muon
      threshold: 1e-6
      saturation: 0.02853   # 2 GeV once scaled
      time_window: null
      after_flight: false
