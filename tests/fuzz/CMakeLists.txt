# Each NAME.cpp here is the libFuzzer target fuzz_NAME. The whole build has to be instrumented:
#   CXX=clang++ cmake -B build-fuzz -DCLPIPE_FUZZ=ON \
#       -DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
#   cmake --build build-fuzz --target fuzz_document
#   build-fuzz/tests/fuzz/fuzz_document -dict=tests/fuzz/pipeline.dict NEW_CORPUS_FOLDER pipelines
file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(fuzz_${name} PRIVATE -O1)
  target_link_libraries(fuzz_${name} PRIVATE clpipe_data clpipe_document)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
