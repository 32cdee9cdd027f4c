clpipe_library(pipeline expr document device reflect data)
