# The library and the Python package, a package for each heavy module, and three sets on top.
context:
  version: 0.2.0

recipe:
  name: stoker
  version: ${{ version }}

source:
  path: ..

build:
  number: 0

outputs:
  # One build, from which each package but stoker-gpu takes its files.
  - staging:
      name: everything
    build:
      script:
        file: build.sh
        env:
          CORE: "1"
          MODULES: >-
            annotations archive curl ffmpeg fftw glog heif jxl leveldb lmdb onednn openblas opencv
            parquet tiff zmq
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake
        - make
        - pkg-config
      host:
        - expat
        # No newer, since stoker-dist must be installable: Ray and later builds differ in Abseil.
        - ffmpeg 8.0.* lgpl*
        - fftw
        - glog
        - jansson
        - leveldb
        - libarchive
        - libavif
        - libcurl
        - libdeflate
        - libheif * lgpl*
        - libiconv
        - libjpeg-turbo
        - libjxl
        - libopencv * headless*
        - libpng
        - libtiff
        - libwebp-base
        - lmdb
        - lz4-c
        - onednn * omp*
        - openblas
        - openjpeg
        - openssl
        - python ${{ python_min }}.*
        - python-abi3 ${{ python_min }}.*
        - snappy
        - soxr
        - yaml
        - zeromq
        - zlib
        - zstd

  - package:
      name: libstoker
    inherit: {from: everything, run_exports: false}
    build:
      files:
        - bin/stoker
        - include/
        - lib/{cmake,pkgconfig}/**
        - lib/libstoker.*
        - lib/stoker-0/{annotations,archive,curl,leveldb,lmdb,parquet,tiff}.*
        - share/
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
      host:
        - expat
        - jansson
        - leveldb
        - libarchive
        - libcurl
        - libdeflate
        - libiconv
        - libjpeg-turbo
        - libpng
        - libtiff
        - libwebp-base
        - lmdb
        - lz4-c
        - openjpeg
        - openssl
        - snappy
        - yaml
        - zlib
        - zstd
      run:
        # These export no run dependency of their own.
        - leveldb >=1.23,<1.24
        - lmdb >=0.9,<0.10
      run_exports:
        - ${{ pin_subpackage("libstoker", upper_bound="x") }}
    tests:
      # Debian's tests of the installed packages, which ask nothing of Debian.
      - script:
          - AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/command
          - LD_LIBRARY_PATH=$PREFIX/lib AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/development
          - debian/tests/modules "$PREFIX"/lib/stoker-0/*.so
        files:
          # These are shipped in the package, and so are no more than the tests need.
          source:
            - debian/tests/{command,development,modules}
            - debian/tests/consumer/
            - tests/data/awkward/bad/png_cut_in_half.png
            - tests/data/awkward/ok/{jpeg_97x65.jpg,png_rgba.png,webp_lossy.webp}
        requirements:
          run: [c-compiler, cxx-compiler, cmake, make, pkg-config]

  - package:
      name: stoker
    inherit: {from: everything, run_exports: false}
    build:
      files: ["lib/python*/**"]
      python:
        version_independent: true
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - ${{ pin_subpackage("libstoker", exact=True) }}
        - python ${{ python_min }}.*
        - python-abi3 ${{ python_min }}.*
      run:
        - ${{ pin_subpackage("libstoker", exact=True) }}
        - numpy
        - python >=${{ python_min }}
    tests:
      - script:
          - AUTOPKGTEST_TMP=$(mktemp -d) python debian/tests/python
          - python debian/tests/use-module annotations curl parquet tiff
        files:
          source:
            - debian/tests/{python,use-module}
            - tests/data/awkward/bad/png_cut_in_half.png
            - tests/data/awkward/expected/tiff_lzw.tif.png
            - tests/data/awkward/ok/{jpeg_97x65.jpg,png_rgba.png,tiff_lzw.tif,webp_lossy.webp}
            - tests/data/columns/{old,zstd}.parquet
            - tests/data/modern/
      # Built for the oldest Python, it has to work with the newest.
      - python:
          imports: [stoker]
          pip_check: false
          python_version: ["${{ python_min }}.*", "*"]

  # The heavy modules. Where a library's own run dependency names no variant, `run` does.
  - package:
      name: libstoker-ffmpeg
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/ffmpeg.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - ffmpeg 8.0.* lgpl*
        - soxr
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - ffmpeg * lgpl*
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/ffmpeg.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-fftw
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/fftw.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - fftw
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/fftw.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-heif
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/heif.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - libavif
        - libheif * lgpl*
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - libheif * lgpl*
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/heif.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-jxl
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/jxl.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - libjxl
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        # Its own run dependency admits releases with another soname.
        - libjxl ${{ libjxl }}.*
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/jxl.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-onednn
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/onednn.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - onednn * omp*
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - onednn * omp*
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/onednn.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-openblas
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/openblas.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
      host:
        - openblas
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - libopenblas >=0.3.21,<1
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/openblas.so
        files:
          source: [debian/tests/modules]

  - package:
      name: libstoker-opencv
    inherit: {from: everything, run_exports: false}
    build:
      files: [lib/stoker-0/opencv.*]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
      host:
        - libopencv * headless*
        - ${{ pin_subpackage("libstoker", exact=True) }}
      run:
        - libopencv * headless*
        - ${{ pin_subpackage("libstoker", exact=True) }}
    tests:
      - script: debian/tests/modules "$PREFIX"/lib/stoker-0/opencv.so
        files:
          source: [debian/tests/modules]

  # All that one machine needs to read and process data.
  - package:
      name: stoker-cpu
    build:
      script: "true"
    requirements:
      run:
        - ${{ pin_subpackage("libstoker-ffmpeg", exact=True) }}
        - ${{ pin_subpackage("libstoker-fftw", exact=True) }}
        - ${{ pin_subpackage("libstoker-heif", exact=True) }}
        - ${{ pin_subpackage("libstoker-jxl", exact=True) }}
        - ${{ pin_subpackage("libstoker-onednn", exact=True) }}
        - ${{ pin_subpackage("libstoker-openblas", exact=True) }}
        - ${{ pin_subpackage("libstoker-opencv", exact=True) }}
        - ${{ pin_subpackage("stoker", exact=True) }}
    tests:
      - script: python debian/tests/use-module ffmpeg fftw heif jxl onednn openblas opencv
        files:
          source: [debian/tests/use-module, tests/data/modern/]

  # With that, the module that puts batches on a GPU.
  - package:
      name: stoker-gpu
    build:
      script:
        file: build.sh
        env:
          MODULES: cuda
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ compiler("cuda") }}
        - ${{ stdlib("c") }}
        - cmake
        - make
        - pkg-config
      host:
        - ${{ pin_subpackage("libstoker", exact=True) }}
        - zlib
      run:
        - ${{ pin_subpackage("stoker-cpu", exact=True) }}
      # The module uses only the driver, so it can share an environment with any CUDA.
      ignore_run_exports:
        from_package: [zlib]
        by_name: [cuda-cudart, cuda-version]
    tests:
      - script:
          - debian/tests/modules "$PREFIX"/lib/stoker-0/cuda.so
          - AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/cuda
        files:
          source: [debian/tests/cuda, debian/tests/modules]

  # With stoker-cpu, the modules for jobs that span many machines.
  - package:
      name: stoker-dist
    inherit: {from: everything, run_exports: false}
    build:
      files: ["lib/stoker-0/{glog,zmq}.*"]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
      host:
        - glog
        - ${{ pin_subpackage("libstoker", exact=True) }}
        - zeromq
      run:
        - ray-core >=2.30
        - ${{ pin_subpackage("stoker-cpu", exact=True) }}
    tests:
      - script:
          - debian/tests/modules "$PREFIX"/lib/stoker-0/*.so
          - LD_LIBRARY_PATH=$PREFIX/lib AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/glog
          - python debian/tests/use-module zmq
          - python -c "import ray, stoker.ray"
        files:
          source:
            - debian/tests/{glog,modules,use-module}
            - tests/packaging/glog_host.cc
        requirements:
          run: [cxx-compiler, pkg-config]

about:
  summary: Reads, decodes and augments training data
  description: |
    Stoker reads, decodes and augments images, audio, video and volumes for deep learning, and hands
    out batches of tensors. It is a C library with a Python package and a command, and needs no GPU.
  license: MIT
  license_file: LICENSE
