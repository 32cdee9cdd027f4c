clpipe_library(expr types)
