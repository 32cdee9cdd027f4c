find_package(OpenCL REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)

# A baseline is optimised whatever the build type, so that it is never slow by accident.
add_compile_options(-O2)

add_library(bench_host STATIC baselines/host.cpp)
target_link_libraries(bench_host PUBLIC OpenCL::OpenCL PNG::PNG Threads::Threads)

foreach(baseline plain expert)
  add_executable(bench_${baseline} baselines/${baseline}.cpp)
  target_link_libraries(bench_${baseline} PRIVATE bench_host)
endforeach()
