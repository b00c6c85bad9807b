include "motif_fit.pxi"
