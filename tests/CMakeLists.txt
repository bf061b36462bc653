# Each unit/test_NAME.c is a cmocka program that can reach the core's insides.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(file ${unit_tests})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE stoker_core PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# The core's calls of these go to the test, which makes them fail.
foreach(call malloc calloc realloc reallocarray aligned_alloc strdup strndup vasprintf
             __vasprintf_chk mmap64 pthread_create write)
  target_link_options(test_failures PRIVATE LINKER:--wrap=${call})
endforeach()

add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(scaling)
