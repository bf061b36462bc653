# What the distributions call the libraries that a build needs, for the messages that name them.
include_guard()

set(stoker_distributions Debian Fedora conda)
set(stoker_installers "apt install" "dnf install" "conda install -c conda-forge")

# Each has one string for each distribution, which is "-" where that has no package.
set(stoker_packages_CORE
    "pkgconf libdeflate-dev libjansson-dev libjpeg-dev libpng-dev libwebp-dev zlib1g-dev"
    "pkgconf libdeflate-devel jansson-devel libjpeg-turbo-devel libpng-devel libwebp-devel zlib-devel"
    "pkg-config libdeflate jansson libjpeg-turbo libpng libwebp-base zlib")
set(stoker_packages_PYTHON python3-dev python3-devel python)
set(stoker_packages_TESTS libcmocka-dev libcmocka-devel cmocka)

set(stoker_packages_ANNOTATIONS "libyaml-dev libexpat1-dev" "libyaml-devel expat-devel" "yaml expat")
set(stoker_packages_ARCHIVE libarchive-dev libarchive-devel libarchive)
set(stoker_packages_CUDA nvidia-cuda-toolkit - cuda-nvcc)
set(stoker_packages_CURL "libcurl4-openssl-dev libssl-dev libexpat1-dev"
    "libcurl-devel openssl-devel expat-devel" "libcurl openssl expat")
set(stoker_packages_FFMPEG "libavformat-dev libswscale-dev libsoxr-dev"
    "ffmpeg-free-devel soxr-devel" "ffmpeg soxr")
set(stoker_packages_FFTW libfftw3-dev fftw-devel fftw)
set(stoker_packages_GLOG "g++ libgoogle-glog-dev" "gcc-c++ glog-devel" "cxx-compiler glog")
set(stoker_packages_HEIF "libavif-dev libheif-dev" "libavif-devel libheif-devel" "libavif libheif")
set(stoker_packages_JXL libjxl-dev libjxl-devel libjxl)
set(stoker_packages_LEVELDB "g++ libleveldb-dev" "gcc-c++ leveldb-devel" "cxx-compiler leveldb")
set(stoker_packages_LMDB liblmdb-dev lmdb-devel lmdb)
set(stoker_packages_NIFTI libnifti2-dev nifticlib-devel -)
set(stoker_packages_ONEDNN libdnnl-dev onednn-devel onednn)
set(stoker_packages_OPENBLAS libopenblas-dev openblas-devel openblas)
set(stoker_packages_OPENCV "g++ libopencv-imgproc-dev" "gcc-c++ opencv-devel"
    "cxx-compiler libopencv")
set(stoker_packages_PARQUET "libzstd-dev liblz4-dev libsnappy-dev"
    "libzstd-devel lz4-devel snappy-devel" "zstd lz4-c snappy")
set(stoker_packages_TIFF "libtiff-dev libopenjp2-7-dev" "libtiff-devel openjpeg-devel"
    "libtiff openjpeg")
set(stoker_packages_ZMQ libzmq3-dev zeromq-devel zeromq)

# Sets `result` to a line for each distribution, with the command that installs the need.
function(stoker_install_commands need result)
  set(lines "")
  foreach(row IN ZIP_LISTS stoker_distributions stoker_installers stoker_packages_${need})
    if(row_2 AND NOT row_2 STREQUAL "-")
      string(APPEND lines "  ${row_0}: ${row_1} ${row_2}\n")
    endif()
  endforeach()
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

# Likewise on one line, without the commands.
function(stoker_system_packages need result)
  set(parts "")
  foreach(row IN ZIP_LISTS stoker_distributions stoker_packages_${need})
    if(row_1 AND NOT row_1 STREQUAL "-")
      list(APPEND parts "${row_1} (${row_0})")
    endif()
  endforeach()
  list(JOIN parts " or " line)
  set(${result} "${line}" PARENT_SCOPE)
endfunction()

function(stoker_stop_for_want_of what need)
  stoker_install_commands(${need} commands)
  message(FATAL_ERROR "The build cannot find ${what}. Install what it needs:\n${commands}")
endfunction()

# stoker_require(NAME NEED MODULE...) makes the target PkgConfig::NAME, or stops.
function(stoker_require name need)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
  if(NOT ${name}_FOUND)
    set(absent "")
    foreach(module IN LISTS ARGN)
      string(MAKE_C_IDENTIFIER "probe_${module}" probe)
      pkg_check_modules(${probe} QUIET ${module})
      if(NOT ${probe}_FOUND)
        list(APPEND absent ${module})
      endif()
    endforeach()
    list(JOIN absent ", " absent)
    stoker_stop_for_want_of("the development files of ${absent}" ${need})
  endif()
endfunction()
