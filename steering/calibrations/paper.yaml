# Tables 1 to 4 of "Comparative study and optimization of SDHCAL hadronic energy reconstruction methods",
# for ILD's digitiser settings on QGSP_BERT. The ECAL scales are ILDConfig's.
detector: ILD_l2_v02
digitizers:
  hcal: {thresholds: [0.114, 6.12, 16.83], efficiency: 0.95, polya_mean: 5.55942, polya_scale: 2.42211,
         angle_power: 0.65, spread_depth: 0.221368, pad_pitch: 10.0, pad_gap: 0.408, min_separation: 0.5,
         gas_gap: 1.2, link_steps: true, centred_step: 1.2e-7, min_step_length: 0.001, max_off_plane: 0.0005,
         spread_range: 6}
  ecal: {threshold: 7.625e-5, saturation: 0.38125, time_window: [-10, 100], pair_energy: 3.6e-9}
method: split
correction: paper
ecal: {electromagnetic: 1.0, hadronic: 1.20499}
formulas:
  range:   # of the K0L showers that were fitted
    energies: [5, 90]
    max_hits: 1500
    second_fraction: [0.10, 0.28]
    third_fraction: [0.0, 0.16]
  linear: [3.67023e-2, 7.45279e-2, 3.63042e-1]
  quadratic:   # a row for each threshold: the coefficients of 1, N and N²
    - [6.30e-2, -1.17e-4, 7.1818e-8]
    - [4.10e-2, 1.39e-4, -9.17877e-8]
    - [1.0e-10, 1.105e-3, -6.43333e-7]
  split:
    at: 400
    low:
      - [7.12495e-2, -1.86449e-4, 1.97156e-7]
      - [1.53121e-2, 4.5658e-4, -6.3797e-7]
      - [1.28742e-12, 1.00913e-3, -5.59527e-7]
    high:
      - [3.50654e-2, -3.84159e-5, 2.40987e-8]
      - [1.37626e-1, -1.2783e-4, 7.27967e-8]
      - [1.0e-10, 1.13873e-3, -6.63919e-7]
  polynomial:   # each key lists the thresholds whose counts are multiplied
    "1": 3.0334e-2
    "2": 8.6529e-2
    "3": 3.20575e-1
    "11": 1.4e-5
    "12": 1.90e-4
    "13": -9.69e-4
    "22": -4.03e-4
    "23": 5.00e-4
    "33": 4.948e-3
