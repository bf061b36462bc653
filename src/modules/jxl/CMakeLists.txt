stoker_add_module(jxl module.c)
target_include_directories(jxl_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
