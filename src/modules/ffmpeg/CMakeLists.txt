file(GLOB sources CONFIGURE_DEPENDS *.c)
stoker_add_module(ffmpeg ${sources})
target_include_directories(ffmpeg_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ffmpeg_module PRIVATE m)
