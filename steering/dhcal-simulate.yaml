# Geant4 on a test-beam stack -> simulated hits. It needs the extra "sim" and Geant4's data sets; see docs/dhcal.md.
# For example: --max-events 1000 --set particles=proton --set "energies=[10, 40]" --set detector=SDHCAL_prototype
constants:
  detector: RPWELL_DHCAL
  output: dhcal.edm4hep.root
  events: 100
  particles: [pi-]
  energy_range: [1, 60]   # GeV, kinetic
  energies: []            # beam energies, in place of the range
  angle_range: [0, 0]     # degrees
execute: [Gun, Writer]
processors:
  Gun:
    type: Geant4Source
  Writer:
    type: EventWriter
