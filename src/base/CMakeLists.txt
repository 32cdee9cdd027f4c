find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)

file(GLOB embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/docs/diagnostics/*.md ${PROJECT_SOURCE_DIR}/profiles/*.json
     ${PROJECT_SOURCE_DIR}/schemas/*.json)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
set_source_files_properties(
  embedded.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)

# The manual's pages are the one list of diagnostic codes. Every source file depends on the result, which is
# left untouched when only the wording has changed.
file(GLOB code_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/diagnostics/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${code_pages})
foreach(page IN LISTS code_pages)
  file(STRINGS ${page} headings REGEX "^## [a-z0-9-]+$")
  list(APPEND codes ${headings})
endforeach()
list(SORT codes)
list(TRANSFORM codes REPLACE "^## (.*)" "\"\\1\",\n")
list(JOIN codes "" codes)
file(CONFIGURE OUTPUT generated/diagnostic_codes.inc CONTENT "${codes}")

clpipe_library(base)
target_sources(clpipe_base PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(clpipe_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(clpipe_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
