"""The ground floor: errors, logs, kernels and their cache, and the bookkeeping of files."""
