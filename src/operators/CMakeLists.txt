# stoker_family(OPERATOR...)
#
# Compiles the sources of a family's folder, and makes each OPERATOR_operator a built-in one.
function(stoker_family)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  target_sources(stoker_core PRIVATE ${sources})
  set_property(GLOBAL APPEND PROPERTY STOKER_OPERATORS ${ARGN})
endfunction()

file(GLOB families CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(family IN LISTS families)
  cmake_path(GET family PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

get_property(operators GLOBAL PROPERTY STOKER_OPERATORS)
list(TRANSFORM operators REPLACE ".+" "DO(\\0)")
list(JOIN operators " " operators)
file(CONFIGURE OUTPUT builtin_list.h CONTENT "#define EACH_OPERATOR(DO) @operators@\n")
set_source_files_properties(builtin.c TARGET_DIRECTORY stoker_core
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
target_sources(stoker_core PRIVATE builtin.c draws.c parameters.c picture_field.c)
