clpipe_library(report engine)
target_compile_definitions(clpipe_report PUBLIC CLPIPE_VERSION="${PROJECT_VERSION}")
