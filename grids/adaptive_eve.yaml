# Does a key that holds still survive an Eve who retrains? Does a hopping one survive her equaliser?
study: eavesdropper
axes:
  tx_power_db: {start: 0, stop: 20, step: 5}
paired:
  contest:
    attack: [none, allpass, allpass, hopping, hopping]
    eve: [naive, naive, retrained, retrained, equalising]
fixed:
  modulations: [BPSK, QPSK, PAM4, QAM16, CPFSK, GFSK]
