# The SDHCAL prototype's recorded hits, as a table or LCIO -> selection, efficiencies and energies, in beam.html.
# docs/beam.md explains other columns and codes, streams without a trigger, masks, and the table of runs.
include: chains/stack.yaml
constants:
  detector: SDHCAL_prototype
  calibration: sdhcal-prototype
  readout: Recorded   # SemiDigital or Digital, for simulated hits
  threshold: [fThr, threshold, thr]
  time: [fTime, time]
  event: [eventNr, event]
  run: [runNr, run]
  tree: null
  stream: false       # true builds the events by time; `event` then numbers the readout cycles, if it exists
  window: 2           # of a stream's events, in ticks
  mask: null          # a file of pads to leave out, such as beam_files/mask.txt
table:
  tree: ${tree}
  event: ${event}
  run: ${run}
  time: ${time}
  stream: ${stream}
  window: ${window}
execute:
  - ${readout}
  - if: ${mask} != null
    then: [Mask]
  - Clustering
  - Classification
  - Energy
  - Report
processors:
  Recorded:
    type: BeamHits
    usual_codes: {fThr: [2, 1, 3]}   # as the prototype's electronics number them
    tick: 200
  Mask:
    type: ChannelMask
    hits: [SemiDigitalHits]
    file: ${mask}
  Classification:
    type: ShowerClassifier
  Energy:
    type: EnergyEstimator
    input: ClassifiedShowers
  Report:
    type: BeamReport
