# Simulated events with PFOs -> a folder with a report, and its plots and tables as PDF, CSV and LaTeX.
# Name the PFOs to compare with --set 'compare={Ours: pfos.root, Pandora: PandoraPFOs}'.
execute: [Report]
processors:
  Report:
    type: FlowReport
