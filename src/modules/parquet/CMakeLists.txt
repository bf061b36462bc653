stoker_add_module(parquet module.c)
target_include_directories(parquet_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
