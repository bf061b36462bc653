# Without libFuzzer the target is only compiled, which keeps it in step with the core.
if(STOKER_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz_jpeg fuzz_jpeg.c)
  target_link_options(fuzz_jpeg PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_jpeg OBJECT fuzz_jpeg.c)
endif()
target_link_libraries(fuzz_jpeg PRIVATE stoker_core)
