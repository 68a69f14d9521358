"""One spelling for each modulation, since every data set has its own."""

import re
from functools import cache

_SEPARATORS = re.compile(r"[-_\s]")
_FAMILY = "(QAM|PAM|PSK|APSK|ASK|FSK)"
_ANALOGUE = ("AM-DSB", "AM-SSB", "AM-DSB-SC", "AM-DSB-WC", "AM-SSB-SC", "AM-SSB-WC")
_SPELLINGS = {"2PSK": "BPSK", "4PSK": "QPSK", "DSBAM": "AM-DSB", "SSBAM": "AM-SSB", "BFM": "WBFM"} | {
    name.replace("-", ""): name for name in _ANALOGUE
}


@cache
def canonical(name: str) -> str:
    """Spell a class name as the studies do. A name of no known family is only upper-cased.

    >>> [canonical(name) for name in ("16-qam", "4PAM", "psk8", "am_dsb", "LoRa")]
    ['QAM16', 'PAM4', '8PSK', 'AM-DSB', 'LORA']
    """
    name = name.strip().casefold().upper()
    compact = re.sub(rf"^{_FAMILY}(\d+)$", r"\2\1", _SEPARATORS.sub("", name))
    if compact in _SPELLINGS:
        return _SPELLINGS[compact]
    if match := re.fullmatch(rf"(\d+){_FAMILY}", compact):
        order, family = match.groups()
        return family + order if family in ("QAM", "PAM") else compact
    return name
