# Every choice that a build can make, and every library that it needs.

option(STOKER_TESTS "Build the tests, which need cmocka" OFF)
option(STOKER_DOCS "Build the HTML manual and the man page, which need lowdown and Python" OFF)
option(STOKER_WERROR "Treat compiler warnings as errors" OFF)
option(STOKER_ASSERTS "Check the code's own invariants, and abort if one fails: for tests only" OFF)
set(STOKER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(STOKER_PACKAGING source CACHE STRING
    "How users get this build, which decides the advice for a missing module")
if(NOT STOKER_PACKAGING MATCHES "^(source|pip|wheel|debian|conda)$")
  message(FATAL_ERROR "STOKER_PACKAGING must be source, pip, wheel, debian or conda")
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/packages.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  stoker_stop_for_want_of(pkg-config CORE)
endif()
stoker_require(CODECS CORE libdeflate libjpeg libpng libwebp libwebpdemux zlib)
stoker_require(JANSSON CORE jansson>=2.13)
# Beside those libraries, as in a conda environment, GNU libiconv's header can hide the C library's.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_INCLUDES ${CODECS_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIRS})
check_c_source_compiles("#include <iconv.h>\nint main(void) { return iconv_close(0); }"
                        iconv_needs_no_library)
unset(CMAKE_REQUIRED_INCLUDES)
if(NOT iconv_needs_no_library)
  find_library(ICONV_LIBRARY iconv HINTS ${CODECS_LIBRARY_DIRS} ${JANSSON_LIBRARY_DIRS} REQUIRED)
endif()
if(STOKER_TESTS)
  stoker_require(CMOCKA TESTS cmocka)
endif()

find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module)
option(STOKER_PYTHON "Build the Python package, which needs Python's headers" ${Python3_FOUND})
if(STOKER_PYTHON)
  if(NOT Python3_FOUND)
    stoker_stop_for_want_of("Python 3.11 or later with its headers" PYTHON)
  endif()
  set(STOKER_PYTHON_INSTALL_DIR
      lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages
      CACHE STRING "The folder that gets the Python package: absolute, or under the prefix")
endif()

# A toggle for each folder of src/modules: USE_NAME is ON, OFF or AUTO. See docs/packaging.md.
include(cmake/modules.cmake)
stoker_toggle(ANNOTATIONS "YOLO's data.yaml and Pascal VOC, through libyaml and Expat"
              PKG_CONFIG yaml-0.1 expat)
stoker_toggle(ARCHIVE "Tar and zip, through libarchive" PKG_CONFIG libarchive)
stoker_toggle(CUDA "Batches on NVIDIA GPUs, through nvcc" LANGUAGES CUDA)
stoker_toggle(CURL "URLs, through libcurl" PKG_CONFIG libcurl>=7.85 libcrypto expat)
stoker_toggle(FFMPEG "Audio and video, through FFmpeg"
              PKG_CONFIG libavformat libavcodec libavutil libswscale soxr)
stoker_toggle(FFTW "Spectrograms, through FFTW" HEADER fftw3.h LIBRARY fftw3f_threads fftw3f)
stoker_toggle(GLOG "A log sink for glog" LANGUAGES CXX FIND_PACKAGE glog CONFIG TARGETS glog::glog)
stoker_toggle(HEIF "AVIF and HEIC, through libavif and libheif"
              PKG_CONFIG libavif>=0.11 libheif>=1.15)
stoker_toggle(JXL "JPEG XL, through libjxl" PKG_CONFIG libjxl>=0.7)
stoker_toggle(LEVELDB "LevelDB databases" LANGUAGES CXX
              FIND_PACKAGE leveldb CONFIG TARGETS leveldb::leveldb)
# Only some distributions give LMDB a pkg-config file.
stoker_toggle(LMDB "LMDB databases" HEADER lmdb.h LIBRARY lmdb)
# nifti_clib has no pkg-config file.
stoker_toggle(NIFTI "NIfTI volumes, through nifti_clib"
              HEADER nifti2_io.h SUBFOLDERS nifti LIBRARY nifti2)
# Debian's CMake package for oneDNN asks for OpenCL, which the module does not use.
stoker_toggle(ONEDNN "Faster float filters and resampling, through oneDNN"
              HEADER oneapi/dnnl/dnnl.h LIBRARY dnnl)
# Debian's pkg-config file for OpenBLAS would tie the module to the folder of one of its builds.
stoker_toggle(OPENBLAS "Faster matrix products, through OpenBLAS"
              HEADER openblas_config.h SUBFOLDERS openblas LIBRARY openblas)
# Debian has OpenCV's own CMake and pkg-config files only in the package that brings all of it.
stoker_toggle(OPENCV "Rare image operators, through OpenCV" LANGUAGES CXX
              HEADER opencv2/imgproc.hpp SUBFOLDERS opencv5 opencv4
              LIBRARY opencv_imgproc opencv_core)
# Not every distribution gives Snappy a pkg-config file.
stoker_toggle(PARQUET "Parquet and Arrow, with Snappy, zstd and LZ4"
              PKG_CONFIG libzstd liblz4 HEADER snappy-c.h LIBRARY snappy)
stoker_toggle(TIFF "TIFF and JPEG 2000, through libtiff and OpenJPEG"
              PKG_CONFIG libtiff-4>=4.5 libopenjp2>=2.5)
stoker_toggle(ZMQ "Serving batches, through ZeroMQ" PKG_CONFIG libzmq)
stoker_report_modules()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wvla)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
# A fused multiply-add rounds differently, and results must not depend on the processor.
add_compile_options(-ffp-contract=off)
# So does arithmetic in a wider type, which GCC uses for standard C on s390x, and the x87 always.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "s390x")
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-fexcess-precision=fast>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(i.86|x86_64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_options(-msse2 -mfpmath=sse)
endif()

# Some 32-bit processors, such as armel's, leave 64-bit atomics to a library.
check_c_source_compiles("_Atomic long long n; int main(void) { return (int)n++; }" has_wide_atomics)
if(NOT has_wide_atomics)
  set(CMAKE_C_STANDARD_LIBRARIES "${CMAKE_C_STANDARD_LIBRARIES} -latomic")
endif()

# The library never aborts, whatever the kind of build, unless it is asked to.
add_compile_options($<IF:$<BOOL:${STOKER_ASSERTS}>,-UNDEBUG,-DNDEBUG>)

if(STOKER_WERROR)
  add_compile_options(-Werror)
endif()
if(STOKER_SANITIZE)
  add_compile_options(-fsanitize=${STOKER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STOKER_SANITIZE})
endif()
