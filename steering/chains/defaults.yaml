# What a job uses unless it says otherwise.
constants:
  detector: ILD_l2_v02
  tuning: null
