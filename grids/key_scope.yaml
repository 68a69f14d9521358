# One key for all classes against one for each (Berian et al., figure 7).
study: eavesdropper
axes:
  attack: [none, fgsm, rtgaf]
  key_scope: [universal, per_class]
  tx_power_db: {start: 0, stop: 20, step: 1}
fixed:
  eve: naive
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
  test_frames: 300
