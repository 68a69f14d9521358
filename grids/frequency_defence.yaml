# Sahay et al.'s Table I and figures 2 to 7: attacks crafted on IQ models, against IQ and DFT targets.
# On their own data: sweep submit grids/frequency_defence.yaml --set data=RML2016.10b.dat
study: transfer
axes:
  model: [fcnn, cnn, rnn, crnn]
  features: [iq, dft]
  attack: [noise, fgsm, bim]
paired:
  # The paper holds BIM's budget at 0.02 and sweeps its step. Ten steps travel at most ten times
  # the step, so pairing each step with that budget gives the same perturbations.
  strength:
    budget: {start: 0, stop: 0.02, step: 0.002}
    bim_alpha: {start: 0, stop: 0.002, step: 0.0002}
fixed:
  modulations: [CPFSK, GFSK, PAM4, QPSK]
  data_snr_db: [18, 18]  # a recording's label; for synthetic frames, the true SNR
