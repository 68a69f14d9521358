# Every key against the paper's naive Eve, and against the best of all our Eves.
study: eavesdropper
axes:
  attack: [none, noise, inband_noise, fgm, fgsm, fgfm, ugaf, ftcgaf, rtgaf, random_filter, allpass, hopping, mixing]
  eve: [naive, best]
  tx_power_db: {start: 0, stop: 20, step: 5}
fixed:
  snr_min_db: 5
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
