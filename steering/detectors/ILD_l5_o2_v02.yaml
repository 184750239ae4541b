# ILD's production model, with the SiW ECAL and the SDHCAL. Units are mm, GeV, tesla and degrees.
# Dimensions are k4geo's (ILD_l5_v02), names and scales ILDConfig's. docs/detectors.md explains the keys.
name: ILD_l5_o2_v02
recorded_as: [ILD_l5_v02]   # which ddsim simulates with both HCALs
field: 3.5
tracker:
  radius: 1696.7
  half_length: 2225
  silicon: [VXDCollection, SITCollection, FTDCollection, SETCollection]
  gas: [TPCCollection]
  hit_number_order: [VXDCollection, SITCollection, FTDCollection, TPCCollection, SETCollection]
  tracks: MarlinTrkTracks
  track_links: MarlinTrkTracksMCTruthLink
calorimeters:
  ecal:
    barrel_radius: 1804.8
    endcap_z: 2411.8
    sides: 8
    cell_size: 5.09
    parts:
      - layout: barrel
        sim_hits: [ECalBarrelSiHitsEven, ECalBarrelSiHitsOdd]
        hits: EcalBarrelCollectionRec
        gap_hits: EcalBarrelCollectionGapHits
        encoding: &ecal system:5,module:3,stave:4,tower:4,layer:6,wafer:6,slice:4,cellX:32:-16,cellY:-16
        stave_angle: {first: -45, step: 45}
        scale: {0: 41.65309, 20: 84.60786}
      - layout: endcap
        sim_hits: [ECalEndcapSiHitsEven, ECalEndcapSiHitsOdd]
        hits: EcalEndcapsCollectionRec
        gap_hits: EcalEndcapsCollectionGapHits
        encoding: *ecal
        scale: {0: 44.07765, 20: 89.53275}
      - layout: ring
        sim_hits: EcalEndcapRingCollection
        hits: EcalEndcapRingCollectionRec
        encoding: &ring system:5,module:3,stave:4,tower:3,layer:6,x:32:-16,y:-16
        scale: {0: 43.63039, 20: 88.62424}
  hcal:
    barrel_radius: 2058
    endcap_z: 2650
    outer_radius: 3345.5
    outer_z: 3937
    gaps_z: [0, 2350]
    sides: 8
    cell_size: 10
    level_energies: [0.0367023, 0.0745279, 0.363042]
    parts:
      - layout: barrel
        sim_hits: HCalBarrelRPCHits
        hits: HcalBarrelCollectionDigi
        hits_in_gev: HcalBarrelCollectionRec
        encoding: system:5,module:3,stave:4,tower:5,layer:6,slice:4,x:32:-16,y:-16
        stave_angle: {first: 135, step: -45}
        layers: {first: 2052.8, step: 26.5}
      - layout: endcap
        sim_hits: HCalEndcapRPCHits
        hits: HcalEndcapsCollectionDigi
        hits_in_gev: HcalEndcapsCollectionRec
        encoding: system:5,module:3,stave:3,tower:5,layer:6,slice:4,x:32:-16,y:-16
        back_stave_angle: {first: 0, step: 0}
        layers: {first: 2644.8, step: 26.5}
      - layout: ring
        sim_hits: HCalECRingRPCHits
        hits: HcalEndcapRingCollectionDigi
        hits_in_gev: HcalEndcapRingCollectionRec
        encoding: system:5,module:3,stave:4,tower:3,layer:6,slice:4,x:32:-16,y:-16
        stave_angle: {first: 180, step: -90}
        faces_inward: true
        layers: {first: 2429.3, step: 26.5}
  muon:
    barrel_radius: 4475.04
    endcap_z: 4072
    sides: 12
    cell_size: 30
    joined_hits: MUON
    parts:
      - layout: barrel
        sim_hits: YokeBarrelCollection
        hits: MuonBarrelHits
        encoding: system:5,module:3,stave:4,tower:3,layer:6,x:32:-16,z:-16
        scale: {0: 56.7}
      - layout: endcap
        sim_hits: YokeEndcapsCollection
        hits: MuonEndcapHits
        encoding: *ring
        scale: {0: 56.7}
  lumical:
    endcap_z: 2411.8
    cell_size: 5
    parts:
      - layout: endcap
        sim_hits: LumiCalCollection
        hits: LCAL
        encoding: system:8,barrel:3,layer:8,slice:8,r:32:-16,phi:-16
        scale: {0: 89}
  lhcal:
    endcap_z: 2680
    cell_size: 10
    parts:
      - layout: endcap
        sim_hits: LHCalCollection
        hits: LHCAL
        encoding: system:8,barrel:3,layer:6,slice:5,x:-16,y:-16
        scale: {0: 150}
steering:
  constants:
    calibration: ild-l5-o2
    reclusterer: ild-l5-o2-reclusterer
