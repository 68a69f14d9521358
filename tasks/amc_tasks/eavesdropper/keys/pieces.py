"""How the training of a key is cut up. Planning reads this too, without PyTorch."""

FRAMES_PER_STEP = 48
RESTARTS_IN_A_PIECE = 2  # they share a batch
