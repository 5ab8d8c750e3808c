"""The self-test: its calls, and the hashes of their results for the spec, with no C involved."""
