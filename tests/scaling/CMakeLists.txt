# Only the shared library can load modules.
add_executable(test_serving test_serving.c)
target_include_directories(test_serving PRIVATE ../unit)
target_link_libraries(test_serving PRIVATE stoker::stoker PkgConfig::CMOCKA)
if(zmq IN_LIST STOKER_MODULES)
  add_dependencies(test_serving zmq_module)
endif()
add_test(NAME test_serving COMMAND test_serving)
set_tests_properties(test_serving PROPERTIES TIMEOUT 300)
