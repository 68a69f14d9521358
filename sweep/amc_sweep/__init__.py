from amc_sweep.errors import InputError as InputError
