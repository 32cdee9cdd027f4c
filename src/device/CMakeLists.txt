find_package(nlohmann_json REQUIRED)

clpipe_library(device types)
target_link_libraries(clpipe_device PRIVATE nlohmann_json::nlohmann_json)
