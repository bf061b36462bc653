# Only the shared library can load modules.
add_executable(test_serving test_serving.c)
target_include_directories(test_serving PRIVATE ../support)
target_link_libraries(test_serving PRIVATE stoker::stoker PkgConfig::CMOCKA)
set_target_properties(test_serving PROPERTIES ENABLE_EXPORTS ON)
if(zmq IN_LIST STOKER_MODULES)
  add_dependencies(test_serving zmq_module)
endif()
stoker_add_test(test_serving test_serving.c)
