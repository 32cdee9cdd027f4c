clpipe_library(specialize check)
