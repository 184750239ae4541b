# A file with PFOs -> a row for each in pfos.parquet. --output takes a .csv too; --set Table.rows=events sums them.
execute: [Table]
processors:
  Table:
    type: FlatTable
