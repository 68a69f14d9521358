# Eve's and Bob's accuracy against Alice's power, for every key of Berian et al. (their figure 5).
study: eavesdropper
axes:
  attack: [none, noise, fgm, fgsm, fgfm, ugaf, ftcgaf, rtgaf]
  tx_power_db: {start: 0, stop: 20, step: 1}
  snr_min_db: [0, 5]
  alpha: [0.5, 1]
  beta: [0.5, 0.9]
  alpha_hat_ratio: [0.5, 0.8, 1, 1.2, 1.5]
fixed:
  eve: naive
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
  test_frames: 300
