find_package(nlohmann_json 3.9 REQUIRED)

clpipe_library(report check)
target_link_libraries(clpipe_report PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(clpipe_report PUBLIC CLPIPE_VERSION="${PROJECT_VERSION}")
