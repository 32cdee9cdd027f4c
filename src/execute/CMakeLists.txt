clpipe_library(execute opencl)
