clpipe_library(check route)
