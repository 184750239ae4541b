"""The shipped steering files and the data that they name; installed as `makaira_steering`."""
