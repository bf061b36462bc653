stoker_add_module(onednn module.c primitives.c)
target_include_directories(onednn_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(onednn_module PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
