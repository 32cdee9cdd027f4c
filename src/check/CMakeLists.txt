clpipe_library(check schedule pipeline reflect data device)
