stoker_add_module(lmdb module.c pages.c)
target_include_directories(lmdb_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
