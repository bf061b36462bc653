# A folder for each toggle of configure.cmake, built if that toggle is on.
add_custom_target(update_manifests)
if(STOKER_SANITIZE)
  # These need the C++ runtime of the sanitizer, which a program in C does not have.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-sanitize=vptr,function>")
endif()
foreach(module IN LISTS STOKER_MODULES)
  add_subdirectory(${module})
endforeach()

# A module that has been turned off would otherwise stay in the build folder, and be found there.
file(GLOB built ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${STOKER_MODULE_FOLDER}/*)
foreach(file IN LISTS built)
  cmake_path(GET file STEM module)
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${module} AND NOT module IN_LIST STOKER_MODULES)
    file(REMOVE ${file})
  endif()
endforeach()
