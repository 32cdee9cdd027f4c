clpipe_library(isolate report)
