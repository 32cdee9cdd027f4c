clpipe_library(kernel types)
