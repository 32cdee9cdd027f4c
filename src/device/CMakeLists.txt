clpipe_library(device types)
