# ILD's production model, with the SiW ECAL and the scintillator HCAL. Units are mm, GeV, tesla and degrees.
# Dimensions are k4geo's (ILD_l5_v02), names and scales ILDConfig's. docs/detectors.md explains the keys.
name: ILD_l5_o1_v02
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
    mip_deposit: 1.575e-4
    parts:
      - layout: barrel
        sim_hits: [ECalBarrelSiHitsEven, ECalBarrelSiHitsOdd]
        hits: EcalBarrelCollectionRec
        gap_hits: EcalBarrelCollectionGapHits
        encoding: &ecal system:5,module:3,stave:4,tower:4,layer:6,wafer:6,slice:4,cellX:32:-16,cellY:-16
        stave_angle: {first: -45, step: 45}
        scale: {0: 40.33077, 20: 81.92190}
      - layout: endcap
        sim_hits: [ECalEndcapSiHitsEven, ECalEndcapSiHitsOdd]
        hits: EcalEndcapsCollectionRec
        gap_hits: EcalEndcapsCollectionGapHits
        encoding: *ecal
        scale: {0: 42.67836, 20: 86.69044}
      - layout: ring
        sim_hits: EcalEndcapRingCollection
        hits: EcalEndcapRingCollectionRec
        encoding: &ring system:5,module:3,stave:4,tower:3,layer:6,x:32:-16,y:-16
        scale: {0: 42.24530, 20: 85.81077}
  hcal:
    barrel_radius: 2058
    endcap_z: 2650
    outer_radius: 3345.5
    outer_z: 3937
    gaps_z: [0, 2350]
    sides: 8
    cell_size: 30
    mip_deposit: 4.925e-4
    parts:
      - layout: barrel
        sim_hits: HcalBarrelRegCollection
        hits: HcalBarrelCollectionRec
        encoding: system:5,module:3,stave:4,tower:5,layer:6,slice:4,x:32:-16,y:-16
        scale: {0: 58.43326}
      - layout: endcap
        sim_hits: HcalEndcapsCollection
        hits: HcalEndcapsCollectionRec
        encoding: system:5,module:3,stave:3,tower:5,layer:6,slice:4,x:32:-16,y:-16
        mip_deposit: 4.725e-4
        scale: {0: 60.49081}
      - layout: ring
        sim_hits: HcalEndcapRingCollection
        hits: HcalEndcapRingCollectionRec
        encoding: system:5,module:3,stave:4,tower:3,layer:6,slice:4,x:32:-16,y:-16
        mip_deposit: 4.875e-4
        scale: {0: 71.78269}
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
    calibration: ild-l5-o1
    reclusterer: ild-l5-o1-reclusterer
  processors:
    EcalDigi:
      type: AnalogueDigitizer
      calorimeter: ecal
      threshold: 7.875e-5   # 0.5 MIP
      saturation: 0.39375   # 2500 MIP
    HcalDigi:
      type: AnalogueDigitizer
      calorimeter: hcal
      threshold: 2.4625e-4   # 0.5 MIP, which takes 8 photoelectrons in each part
      saturation: null
      pixels: 2000
      photoelectrons: 15
