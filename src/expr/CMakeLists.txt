clpipe_library(expr types)
clpipe_vectorise(expr)
