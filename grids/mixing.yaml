# What the mixing key costs Bob, when he is told his timing and carrier, and when he must find them from pilots.
study: eavesdropper
axes:
  seed: [0, 1, 2]
  tx_power_db: {start: 0, stop: 20, step: 5}
paired:
  link:
    attack: [none, mixing, mixing]
    bob_estimates: [given, given, pilots]
    sync_error: [0, 0, 16]
    carrier_offset: [0, 0, 0.001]
fixed:
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
  test_frames: 2000
