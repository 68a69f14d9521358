"""An Eve who equalises each frame blindly."""

from amc_tasks.channels.equaliser import equalise
from amc_tasks.core.frames import Samples
from amc_tasks.eavesdropper.eves.heard import Heard


def view(heard: Heard) -> Samples:
    return equalise(heard.frames)
