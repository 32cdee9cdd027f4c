clpipe_library(expr types)
clpipe_vectorise_at_O2(expr)
