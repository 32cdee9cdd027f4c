clpipe_library(report tune)
target_compile_definitions(clpipe_report PUBLIC CLPIPE_VERSION="${PROJECT_VERSION}")
