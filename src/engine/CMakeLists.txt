clpipe_library(engine execute plan)
