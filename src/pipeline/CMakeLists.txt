clpipe_library(pipeline frontend data)
