stoker_add_module(tiff module.c jpeg2000.c
  tiff.c tiff_colours.c tiff_file.c tiff_pages.c tiff_pixels.c tiff_storage.c)
target_include_directories(tiff_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tiff_module PRIVATE m)
