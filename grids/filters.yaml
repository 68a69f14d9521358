# The four filter keys side by side, each at the paper's beta (Berian et al., figure 6).
study: eavesdropper
paired:
  filter:
    attack: [none, fgfm, ugaf, ftcgaf, rtgaf]
    beta: [null, null, null, 0.9, 0.5]
axes:
  tx_power_db: {start: 0, stop: 20, step: 1}
fixed:
  eve: naive
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
  test_frames: 300
