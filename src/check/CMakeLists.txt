clpipe_library(check schedule)
