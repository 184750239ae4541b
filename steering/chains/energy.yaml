# From Showers to Clusters, which have their energies.
processors:
  Angles:
    type: AngularCorrection
  Energy:
    type: EnergyEstimator
