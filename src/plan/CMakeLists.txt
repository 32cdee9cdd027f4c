clpipe_library(plan check)
