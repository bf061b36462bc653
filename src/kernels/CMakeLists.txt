target_sources(stoker_core PRIVATE border.c element.c kernels.c resample.c store.c taps.c)

# Only these files may use newer instructions; kernels.c chooses them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(stoker_core PRIVATE x86/avx2.c)
  set_source_files_properties(x86/avx2.c TARGET_DIRECTORY stoker_core
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(stoker_core PRIVATE arm/neon.c)
endif()
