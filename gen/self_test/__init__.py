"""Works out the self-test's hashes for the spec, with no C involved.

People compare the self-test's hash between releases, so these cases never change.
"""
