# The field's usual victims, each trained for 20 epochs and attacked white box. See docs/models.md.
study: transfer
axes:
  model: [awn, vtcnn2, lstm2, mcldnn]
  budget: [0, 0.005]
fixed:
  source: self
  attack: fgsm
  epochs: 20
  data_snr_db: [18, 18]
