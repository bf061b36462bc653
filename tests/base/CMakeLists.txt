# A sanitizer has an allocator of its own, which this one would displace.
if(NOT STOKER_SANITIZE)
  add_library(starve MODULE starve.c)
  target_link_libraries(starve PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(starve PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
