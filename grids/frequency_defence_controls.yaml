# Is it the DFT that defends, or merely a second model? The twin and the white box tell, over three seeds.
study: transfer
axes:
  seed: [0, 1, 2]
  features: [iq, dft]
  source: [iq, twin, self]
  attack: [noise, fgsm, bim]
  budget: [0, 0.005, 0.01, 0.02]
fixed:
  model: cnn
  modulations: [CPFSK, GFSK, PAM4, QPSK]
  data_snr_db: [18, 18]
  epochs: 25  # a third of the paper's, for twelve trainings; validation accuracy is level by then
