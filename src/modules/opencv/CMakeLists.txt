stoker_add_module(opencv module.c shim.cc
  pictures.c clahe.c debayer.c median_blur.c morphology.c
  tiff.c tiff_file.c jpeg2000.c other_formats.c)
target_include_directories(opencv_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
