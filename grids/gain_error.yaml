# What a wrong estimate of the channel's gain costs Bob (Berian et al., figure 8).
study: eavesdropper
axes:
  alpha_hat_ratio: [0.5, 0.8, 0.9, 1, 1.1, 1.2, 1.5]
  tx_power_db: {start: 5, stop: 20, step: 1}
fixed:
  eve: naive
  attack: fgsm
  snr_min_db: 5
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
  test_frames: 300
