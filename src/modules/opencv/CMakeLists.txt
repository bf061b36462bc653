stoker_add_module(opencv module.c shim.cc pictures.c clahe.c debayer.c median_blur.c morphology.c)
target_include_directories(opencv_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
