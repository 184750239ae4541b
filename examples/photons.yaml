# yaml-language-server: $schema=../docs/steering.schema.json
# The shipped example with a plug-in added. Only the events with a hard photon are written.
include: example
plugins: photons.py
constants:
  output: photons.edm4hep.root
histograms: photon-spectrum.root
processors:
  Hard:
    type: HardPhotons
    before: Writer
    min_energy: 5
  Writer:
    if: Hard.found
    rules: [keep HardPhotons]
