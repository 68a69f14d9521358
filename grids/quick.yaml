# A first look, in well under a minute. The classifier is trained only briefly.
study: eavesdropper
axes:
  attack: [none, noise, fgsm, rtgaf]
  tx_power_db: {start: 0, stop: 20, step: 5}
  alpha_hat_ratio: [0.8, 1]
fixed:
  eve: naive
  modulations: [BPSK, QPSK, PAM4, GFSK]
  train_frames: 1500
  test_frames: 100
  epochs: 8
  key_steps: 50
