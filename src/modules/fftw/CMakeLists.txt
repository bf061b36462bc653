stoker_add_module(fftw module.c)
target_include_directories(fftw_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fftw_module PRIVATE Threads::Threads)
