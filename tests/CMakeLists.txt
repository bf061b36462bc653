# This limit only turns a hang into a failure. A sanitizer makes a test up to 20 times slower.
set(hang_seconds 300)
if(STOKER_SANITIZE)
  set(hang_seconds 1800)
endif()

# stoker_add_test(NAME SOURCE [ARGUMENT...])
#
# Runs the program NAME. Its label is its source's path, by which ./dev test picks a folder's tests.
function(stoker_add_test name source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME ${name} COMMAND ${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${hang_seconds} LABELS ${source})
endfunction()

# Each test_NAME.c is a cmocka program that can reach the core's insides.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS test_*.c)
# These are built by their own folders.
list(FILTER unit_tests EXCLUDE REGEX "/test_(device_[a-z_]+|serving)\\.c$")
foreach(file ${unit_tests})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_include_directories(${name} PRIVATE support)
  target_link_libraries(${name} PRIVATE stoker_core PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  stoker_add_test(${name} ${file})
endforeach()

file(GLOB kernel_checks CONFIGURE_DEPENDS kernels/check_*.c)
target_sources(test_kernels PRIVATE ${kernel_checks})

# The core's calls of these go to the test, which makes them fail.
foreach(call malloc calloc realloc reallocarray aligned_alloc strdup strndup vasprintf
             __vasprintf_chk mmap64 pthread_create write)
  target_link_options(test_failures PRIVATE LINKER:--wrap=${call})
endforeach()

# Handing a file to libjpeg changes no pixel, so these count how often that happens.
foreach(name test_codecs_jpeg test_jpeg_shared test_seek_index)
  target_link_options(${name} PRIVATE LINKER:--wrap=libjpeg_decode)
endforeach()

add_subdirectory(base)
add_subdirectory(device)
add_subdirectory(fuzz)
add_subdirectory(serving)

if(STOKER_SANITIZE AND STOKER_PYTHON)
  find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Embed)
  add_executable(sanitized_python python/sanitized_python.c)
  # The sanitizer looks for C++'s `throw` as it starts, long before a module brings it.
  target_link_libraries(sanitized_python PRIVATE Python3::Python -Wl,--no-as-needed stdc++)
  set_target_properties(sanitized_python PROPERTIES ENABLE_EXPORTS ON OUTPUT_NAME python3
                        RUNTIME_OUTPUT_DIRECTORY sanitized)
endif()
