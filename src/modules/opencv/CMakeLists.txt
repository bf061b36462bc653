stoker_add_module(opencv module.c shim.cc one_thread.c pictures.c clahe.c debayer.c median_blur.c
                  morphology.c ${PROJECT_SOURCE_DIR}/src/base/affinity.c
                  ${PROJECT_SOURCE_DIR}/src/base/thread.c)
target_include_directories(opencv_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opencv_module PRIVATE Threads::Threads)
