# nvcc makes only the kernels' image, which the module embeds; nothing of CUDA is linked.
if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.8)
  message(FATAL_ERROR "The CUDA module needs nvcc 11.8 or later. Configure with -DUSE_CUDA=OFF.")
endif()

# Machine code for one architecture also serves the later ones of its major version. For any other
# GPU, the driver compiles the PTX of the first.
set(STOKER_CUDA_ARCHITECTURES "60;70;75;80;90;100;120" CACHE STRING
    "The GPUs to make machine code for, oldest first; those that nvcc lacks are left out")
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
set(targets "")
foreach(number IN LISTS STOKER_CUDA_ARCHITECTURES)
  if(known MATCHES "sm_${number}\n")
    if(NOT targets)
      list(APPEND targets -gencode=arch=compute_${number},code=compute_${number})
    endif()
    list(APPEND targets -gencode=arch=compute_${number},code=sm_${number})
  endif()
endforeach()
if(NOT targets)
  message(FATAL_ERROR "nvcc knows none of STOKER_CUDA_ARCHITECTURES; it has:\n${known}")
endif()

set(options -fatbin -fmad=false -Wno-deprecated-gpu-targets ${targets})
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND options -ccbin=${CMAKE_CUDA_HOST_COMPILER})
endif()
if(STOKER_WERROR)
  list(APPEND options -Werror=all-warnings)
endif()
set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
file(GLOB bodies CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/kernels/*.h
     ${PROJECT_SOURCE_DIR}/src/kernels/jpeg/*.h ${PROJECT_SOURCE_DIR}/src/kernels/colour/pixel.h
     ${PROJECT_SOURCE_DIR}/src/kernels/video/yuv*.h)
add_custom_command(OUTPUT ${image} VERBATIM WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${CMAKE_CUDA_COMPILER} ${options} -Iinclude -Isrc src/modules/cuda/kernels.cu -o ${image}
  DEPENDS kernels.cu ${PROJECT_SOURCE_DIR}/src/kernels/warp_pixel.h ${bodies})

stoker_add_module(cuda api.c image.c events.c module.c ${image})
target_include_directories(cuda_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_module SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(cuda_module PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(image.c PROPERTIES OBJECT_DEPENDS ${image} COMPILE_OPTIONS -fno-lto
                            COMPILE_DEFINITIONS KERNEL_IMAGE="${image}")
