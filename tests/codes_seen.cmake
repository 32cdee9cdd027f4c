# Fails if the tests before it never provoked some diagnostic code. They add each one that they get to the file
# RECORD, so a test that only mentions a code does not count.
file(STRINGS ${RECORD} seen)
file(GLOB pages ${PAGES}/*.md)
list(FILTER pages EXCLUDE REGEX "README")
foreach(page IN LISTS pages)
  file(STRINGS ${page} headings REGEX "^## [a-z]")
  list(APPEND unseen ${headings})
endforeach()
list(TRANSFORM unseen REPLACE "^## " "")
list(REMOVE_ITEM unseen ${seen})
if(unseen)
  message(FATAL_ERROR "No test provokes these codes: ${unseen}")
endif()
