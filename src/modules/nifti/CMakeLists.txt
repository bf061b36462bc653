stoker_add_module(nifti module.c)
target_include_directories(nifti_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(nifti_module PRIVATE m)
