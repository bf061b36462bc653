stoker_add_module(archive module.c)
target_include_directories(archive_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
