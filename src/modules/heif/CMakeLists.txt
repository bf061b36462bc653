stoker_add_module(heif module.c properties.c avif.c heic.c)
target_include_directories(heif_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
