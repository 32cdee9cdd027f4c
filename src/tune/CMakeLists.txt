clpipe_library(tune engine)
