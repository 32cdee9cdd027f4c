clpipe_library(plan specialize)
