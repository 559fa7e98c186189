"""Clusters of real processes: their features one by one, and all promises under random faults."""
