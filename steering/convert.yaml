# Any input that can be read, such as LCIO -> EDM4hep, with all its collections.
constants:
  output: converted.edm4hep.root
execute: [Writer]
processors:
  Writer:
    type: EventWriter
