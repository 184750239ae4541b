# What the steering files for test-beam stacks share. The SDHCAL prototype: --set detector=SDHCAL_prototype
# --set readout=SemiDigital. Hits that are digitised already: --set "readout=[]".
constants:
  detector: RPWELL_DHCAL
  readout: Digital
  pad_size: 10   # mm
  efficiency: 0.98
  multiplicity: 1.1
processors:
  Digital:
    type: DigitalReadout
  SemiDigital:
    type: Digitizer
  Selection:
    type: EarlyShowerSelector
  Clustering:
    type: EventClusterer
