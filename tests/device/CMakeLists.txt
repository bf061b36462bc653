# The kernels' bodies are tested on the host in every build, under the address sanitizer if the
# compiler has one.
include(CheckCSourceRuns)
add_library(plain_device OBJECT host_kernels.c plain_device.c)
target_include_directories(plain_device PUBLIC ../support)
target_link_libraries(plain_device PUBLIC stoker_core PkgConfig::CMOCKA)
foreach(name test_device_frames test_device_kernels test_device_jpeg test_device_pool)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE plain_device stoker_core)
  stoker_add_test(${name} ${name}.c)
endforeach()
target_link_options(test_device_jpeg PRIVATE LINKER:--wrap=libjpeg_decode)

if(NOT STOKER_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(CMAKE_REQUIRED_FLAGS -fsanitize=address,undefined)
  set(CMAKE_REQUIRED_LINK_OPTIONS ${CMAKE_REQUIRED_FLAGS} -no-pie)
  check_c_source_runs("int main(void) { return 0; }" ADDRESS_SANITIZER_RUNS)
  if(ADDRESS_SANITIZER_RUNS)
    # GCC 12's sanitizer cannot start wherever newer kernels put a position-independent program.
    target_compile_options(plain_device PUBLIC ${CMAKE_REQUIRED_FLAGS} -fno-sanitize-recover=all)
    target_link_options(plain_device PUBLIC ${CMAKE_REQUIRED_LINK_OPTIONS})
  endif()
endif()

if(NOT cuda IN_LIST STOKER_MODULES)
  add_test(NAME test_device_loader COMMAND ${CMAKE_COMMAND} -E echo "skipped: USE_CUDA is off")
  set_tests_properties(test_device_loader PROPERTIES SKIP_REGULAR_EXPRESSION "skipped"
                       LABELS tests/device/test_device_loader.c)
  return()
endif()

# Its folder is on no search path, so only a process that asks for the double gets it.
add_library(cuda_double SHARED double_context.c double_memory.c double_streams.c host_kernels.c
            ${PROJECT_SOURCE_DIR}/src/kernels/element.c)
target_include_directories(cuda_double PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_double SYSTEM PUBLIC ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(cuda_double PRIVATE stoker::stoker Threads::Threads m)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/double)

add_executable(test_device_loader test_device_loader.c noise_loader.c)
target_include_directories(test_device_loader PRIVATE ../support)
target_link_libraries(test_device_loader PRIVATE stoker::stoker cuda_double PkgConfig::CMOCKA Threads::Threads)
add_dependencies(test_device_loader cuda_module)
stoker_add_test(test_device_loader test_device_loader.c)
