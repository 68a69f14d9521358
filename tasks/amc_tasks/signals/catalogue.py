"""The synthetic classes that `modulations` can name. A plugin adds its own to MODULATIONS.

An entry's function takes the parameters that it declares, and returns a `modulators.Modulator`.
"""

from amc_sweep import Option

__all__ = ["MODULATIONS"]

_HERE = "amc_tasks.signals"

MODULATIONS: dict[str, Option] = {
    "BPSK": Option(f"{_HERE}.constellations:bpsk", "2 phases"),
    "QPSK": Option(f"{_HERE}.constellations:qpsk", "4 phases"),
    "8PSK": Option(f"{_HERE}.constellations:psk8", "8 phases"),
    "PAM4": Option(f"{_HERE}.constellations:pam4", "4 real levels"),
    "QAM16": Option(f"{_HERE}.constellations:qam16", "a square of 16 points"),
    "QAM64": Option(f"{_HERE}.constellations:qam64", "a square of 64 points"),
    "CPFSK": Option(f"{_HERE}.frequency_shift:cpfsk", "binary, of index 0.5"),
    "GFSK": Option(f"{_HERE}.frequency_shift:gfsk", "binary, with BT 0.35 and 0.1 rad a sample"),
    "16APSK": Option(f"{_HERE}.apsk:apsk16", "rings of 4 and 12 points"),
    "32APSK": Option(f"{_HERE}.apsk:apsk32", "rings of 4, 12 and 16 points"),
    "OQPSK": Option(f"{_HERE}.oqpsk:Oqpsk", "QPSK with Q half a symbol late"),
    "GMSK": Option(f"{_HERE}.frequency_shift:gmsk", "of index 0.5, with BT 0.3"),
    "OFDM": Option(f"{_HERE}.ofdm:Ofdm", "QPSK on 16 subcarriers, with a prefix of 4"),
}
