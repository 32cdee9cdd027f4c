clpipe_library(schedule pipeline)
