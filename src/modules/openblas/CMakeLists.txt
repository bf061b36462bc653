stoker_add_module(openblas module.c)
target_include_directories(openblas_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(openblas_module PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
