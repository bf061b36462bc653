file(GLOB portable CONFIGURE_DEPENDS *.c */*.c)
list(FILTER portable EXCLUDE REGEX "/(x86|arm)/[^/]*$")
target_sources(stoker_core PRIVATE ${portable})

# Only these files may use newer instructions; the table of kernels chooses them at run time.
# A file of x86/ is built for AVX2, or for AVX-512 if its name ends in _avx512.c.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB vectorised CONFIGURE_DEPENDS x86/*.c)
  file(GLOB widest CONFIGURE_DEPENDS x86/*_avx512.c)
  set(avx2 -mavx2 -mf16c -mbmi -mbmi2)
  set(avx512 ${avx2} -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2 -mavx512vnni)
  set_property(SOURCE ${vectorised} TARGET_DIRECTORY stoker_core PROPERTY COMPILE_OPTIONS ${avx2})
  set_property(SOURCE ${widest} TARGET_DIRECTORY stoker_core PROPERTY COMPILE_OPTIONS ${avx512})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB vectorised CONFIGURE_DEPENDS arm/*.c)
endif()
target_sources(stoker_core PRIVATE ${vectorised})

# These leave vectorising to the compiler, and look at neither errno nor floating-point flags.
file(GLOB plain_loops CONFIGURE_DEPENDS tensor/*.c)
set_source_files_properties(${plain_loops} TARGET_DIRECTORY stoker_core
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
file(GLOB hsv_loops CONFIGURE_DEPENDS */hsv*.c)
set_property(SOURCE ${hsv_loops} TARGET_DIRECTORY stoker_core APPEND PROPERTY COMPILE_OPTIONS -O3)
