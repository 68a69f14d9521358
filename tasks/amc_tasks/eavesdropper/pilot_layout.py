"""Where the pilots lie and how far Bob searches, which planning must know without loading SciPy."""

SLOT = 96  # samples, before and after each burst
MOST_LATE = 32  # samples, either way
MOST_OFFSET = 0.002  # cycles a sample, either way
