# Part of Stoker's build, and also a project of its own that uses an installed Stoker.
if(NOT TARGET stoker::stoker)
  cmake_minimum_required(VERSION 3.22)
  project(stoker_examples LANGUAGES C)
  find_package(stoker 0.1 REQUIRED)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(load load.c)
target_link_libraries(load PRIVATE stoker::stoker)

add_library(example_module MODULE plugin.c)
target_link_libraries(example_module PRIVATE stoker::stoker)
set_target_properties(example_module PROPERTIES PREFIX "" OUTPUT_NAME example)
if(DEFINED stoker_MODULE_DIR)
  install(TARGETS example_module DESTINATION ${stoker_MODULE_DIR})
endif()
