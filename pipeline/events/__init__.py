"""Events in memory: the data model, collections and batches."""
