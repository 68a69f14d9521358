# A fresh filter for each burst, with and without the shuffle of frequencies, against an Eve who retrains.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  attack: [none, hopping]
  hop_band: [0, 0.085]
  tx_power_db: {start: 0, stop: 20, step: 5}
  eve_frames: [1, 10]
fixed:
  eve: retrained
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
