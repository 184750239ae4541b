"""Many files on many machines: tasks that can be repeated, the record of what is done, and merging."""
