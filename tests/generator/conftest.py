import gc

# The proofs keep nearly all that they make, so frequent collections only cost time.
gc.set_threshold(1_000_000)
