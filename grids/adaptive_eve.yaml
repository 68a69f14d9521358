# What survives an Eve who adapts: a key that holds still, hops of the phases alone, or full hops and her equaliser?
study: eavesdropper
axes:
  tx_power_db: {start: 0, stop: 20, step: 5}
paired:
  contest:
    attack: [none, allpass, allpass, hopping, hopping, hopping]
    hop_band: [null, null, null, 0, 0.085, 0.085]
    eve: [naive, naive, retrained, retrained, retrained, equalising]
fixed:
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
