clpipe_library(route schedule)
