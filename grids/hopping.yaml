# A fresh filter for each burst, against an Eve who retrains on keyed signals.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  attack: [none, hopping]
  tx_power_db: {start: 0, stop: 20, step: 5}
  eve_frames: [1, 10]
fixed:
  eve: retrained
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
