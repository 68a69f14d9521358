# An Eve who trains on keyed signals, against a fixed all-pass key and a hopping one.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  tx_power_db: [0, 10, 20]
  eve_frames: [1, 10]
paired:
  contest:
    attack: [none, allpass, hopping, hopping, hopping]
    hop_band: [null, null, 0, 0.085, 0.085]
    eve: [naive, retrained, retrained, retrained, equalising]
fixed:
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
