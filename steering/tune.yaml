# Simulated dijets of the detector `--set detector=FILE` -> a folder with a calibration, weights and a report.
# Use it with --set tuning=FOLDER. It needs the extra "ml".
include: [chains/digitization.yaml, chains/detector.yaml]
execute: [Tracking, "${digitization}", HitTruth, Tuning]
processors:
  Tracking:
    type: TrackMaker
    only_if_missing: true
  HitTruth:
    type: HitTruthLinker
  Tuning:
    type: Tuner
