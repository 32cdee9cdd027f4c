clpipe_library(job runtime report)
