# PFOs -> a TTree of jets and event sums. `--set jets=N` is their number, and `--set pfos=NAME` names other particles.
constants:
  jets: 2
execute: [Jets, Ntuple]
processors:
  Jets:
    type: JetClusterer
  Ntuple:
    type: JetNtuple
