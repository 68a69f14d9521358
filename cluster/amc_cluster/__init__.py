"""Everything that imports Ray: the embedded start, the executor and the Jobs client."""
