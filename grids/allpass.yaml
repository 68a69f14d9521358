# Keys that cost Bob no SNR, beside the paper's best filter and an untrained one, against a naive Eve.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  attack: [none, random_filter, rtgaf, allpass, hopping]
  tx_power_db: {start: 0, stop: 20, step: 2}
fixed:
  eve: naive
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
