cmake_minimum_required(VERSION 3.22)

file(STRINGS include/stoker/stoker.h version_lines REGEX "^#define STOKER_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(stoker VERSION ${version} LANGUAGES C
        DESCRIPTION "Reads, decodes and augments training data")

include(GNUInstallDirs)
include(configure.cmake)

# Modules live beside the library, in a folder named for its ABI.
set(STOKER_ABI 0)
set(STOKER_MODULE_FOLDER stoker-${STOKER_ABI})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_subdirectory(src)
add_subdirectory(examples)
include(cmake/install.cmake)
if(STOKER_DOCS)
  include(cmake/docs.cmake)
endif()

if(STOKER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
