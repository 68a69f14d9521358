# Adversarial training under a strong white-box attack, with the checks for gradient masking:
# more steps, a transferred attack, and a budget as large as the frame.
study: transfer
axes:
  seed: [0, 1, 2]
paired:
  trial:
    defence: [none, adversarial, adversarial, adversarial, adversarial]
    source: [self, self, self, iq, self]
    budget: [0.02, 0.02, 0.02, 0.02, 0.1]
    steps: [40, 40, 200, 40, 40]
fixed:
  modulations: [CPFSK, GFSK, PAM4, QPSK]
  data_snr_db: [18, 18]
  attack: pgd
  restarts: 2
  test_frames: 250
  epochs: 12
  schedule: cosine
