stoker_add_module(annotations module.c)
target_include_directories(annotations_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
