foreach(folder IN LISTS CLPIPE_FOLDERS)
  add_subdirectory(${folder})
endforeach()
