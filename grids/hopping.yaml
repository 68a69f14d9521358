# The keys that are fresh for each burst, against the best Eve, who hears one burst or ten.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  attack: [hopping, mixing]
  tx_power_db: {start: 0, stop: 20, step: 5}
  eve_frames: [1, 10]
fixed:
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
