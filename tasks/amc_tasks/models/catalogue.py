"""The architectures that `model` can name. A plugin adds its own to MODELS."""

from amc_sweep import Option, Parameter

DROPOUT = Parameter.real("dropout", 0.2, "The share of units dropped in training", ge=0, lt=1)
_NO_DROPOUT = DROPOUT.with_default(0.0)

MODELS = {
    "fcnn": Option("amc_tasks.models.fcnn:build", "dense layers of 256, 128 and 128 units", (DROPOUT,)),
    "cnn": Option("amc_tasks.models.cnn:build", "convolutions of 256 and 64 maps, then 128 units", (DROPOUT,)),
    "rnn": Option("amc_tasks.models.rnn:build", "an LSTM of 75 units, then 128 dense ones", (_NO_DROPOUT,)),
    "crnn": Option(
        "amc_tasks.models.crnn:build", "convolutions of 128 and 64 maps, then an LSTM of 32", (_NO_DROPOUT,)
    ),
    "resnet": Option("amc_tasks.models.resnet:build", "residual stacks of 32 maps, then two dense layers", (DROPOUT,)),
    "mcldnn": Option(
        "amc_tasks.models.mcldnn:build",
        "convolutions on IQ, I and Q, then two LSTMs of 128",
        (DROPOUT.with_default(0.5),),
    ),
}
