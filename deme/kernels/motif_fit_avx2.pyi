from deme.kernels.motif_fit_baseline import *  # noqa: F403
