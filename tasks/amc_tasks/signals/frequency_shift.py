"""The modulations of constant envelope. CPFSK and GFSK have RadioML's settings, and GMSK has GSM's."""

import math

from amc_tasks.signals import pulses
from amc_tasks.signals.modulators import FrequencyShift

_INDEX_OF_A_HALF = 0.5 * math.pi / pulses.SAMPLES_PER_SYMBOL  # a quarter turn in each symbol


def cpfsk() -> FrequencyShift:
    return FrequencyShift(pulses.rectangle, _INDEX_OF_A_HALF)


def gfsk() -> FrequencyShift:
    return FrequencyShift(pulses.gaussian(bandwidth_time=0.35), 0.1)


def gmsk() -> FrequencyShift:
    return FrequencyShift(pulses.gaussian(bandwidth_time=0.3), _INDEX_OF_A_HALF)
