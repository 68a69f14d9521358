# The frequency-domain defence for the CNN alone, briefly trained, in about a minute.
study: transfer
axes:
  features: [iq, dft]
  attack: [noise, fgsm, bim]
  budget: {start: 0, stop: 0.02, step: 0.005}
fixed:
  modulations: [CPFSK, GFSK, PAM4, QPSK]
  data_snr_db: [18, 18]
  train_frames: 2000
  test_frames: 200
  epochs: 8
