# A base package, and three on top of it that each bring a set of modules.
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
  - package:
      name: stoker
    build:
      script:
        file: build-output.sh
      python:
        version_independent: true
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
        - cmake
        - make
        - pkg-config
      host:
        - jansson
        - libdeflate
        - libjpeg-turbo
        - libpng
        - libwebp-base
        - python ${{ python_min }}.*
        - python-abi3 ${{ python_min }}.*
        - zlib
      run:
        - numpy
        - python >=${{ python_min }}
      run_exports:
        - ${{ pin_subpackage("stoker", upper_bound="x") }}
    tests:
      # Debian's tests of the installed packages, which ask nothing of Debian.
      - script:
          - AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/command
          - AUTOPKGTEST_TMP=$(mktemp -d) python debian/tests/python
          - LD_LIBRARY_PATH=$PREFIX/lib AUTOPKGTEST_TMP=$(mktemp -d) debian/tests/development
        files:
          # These are shipped in the package, and so are no more than the tests need.
          source:
            - debian/tests/{command,development,python}
            - debian/tests/consumer/
            - tests/data/awkward/bad/png_cut_in_half.png
            - tests/data/awkward/ok/{jpeg_97x65.jpg,png_rgba.png,webp_lossy.webp}
        requirements:
          run: [c-compiler, cxx-compiler, cmake, make, pkg-config]
      # Built for the oldest Python, it has to work with the newest.
      - python:
          imports: [stoker]
          pip_check: false
          python_version: ["${{ python_min }}.*", "*"]

  # The modules that one machine needs to read and process data.
  - package:
      name: stoker-cpu
    build:
      script:
        file: build-output.sh
        env:
          MODULES: annotations archive curl ffmpeg fftw heif jxl leveldb lmdb onednn openblas opencv parquet tiff
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake
        - make
        - pkg-config
      host:
        # No newer, since stoker-dist must be installable: Ray and later builds differ in Abseil.
        - ffmpeg 8.0.* lgpl*
        - fftw
        - leveldb
        - libarchive
        - libavif
        - libheif * lgpl*
        - libjxl
        - libopencv * headless*
        - libtiff
        - libcurl
        - openssl
        - expat
        - yaml
        - lmdb
        - lz4-c
        - onednn * omp*
        - openblas
        - openjpeg
        - snappy
        - soxr
        - ${{ pin_subpackage("stoker", exact=True) }}
        - zlib
        - zstd
      run:
        # These three export no run dependency of their own.
        - leveldb >=1.23,<1.24
        - libopenblas >=0.3.21,<1
        - lmdb >=0.9,<0.10
        # What these export names no variant.
        - ffmpeg * lgpl*
        - libheif * lgpl*
        - libopencv * headless*
        - onednn * omp*
        - ${{ pin_subpackage("stoker", exact=True) }}
      ignore_run_exports:
        from_package: [zlib]
    tests:
      - script:
          - debian/tests/modules "$PREFIX"/lib/stoker-0/*.so
          - python debian/tests/use-module annotations curl ffmpeg fftw heif jxl onednn openblas opencv parquet tiff
        files:
          source:
            - debian/tests/{modules,use-module}
            - tests/data/columns/{old,zstd}.parquet
            - tests/data/modern/
            - tests/data/awkward/ok/tiff_lzw.tif
            - tests/data/awkward/expected/tiff_lzw.tif.png

  # With those, the modules that put batches on a GPU.
  - package:
      name: stoker-gpu
    build:
      script:
        file: build-output.sh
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
        - ${{ pin_subpackage("stoker", exact=True) }}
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

  # With those of stoker-cpu, the modules for jobs that span many machines.
  - package:
      name: stoker-dist
    build:
      script:
        file: build-output.sh
        env:
          MODULES: glog zmq
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake
        - make
        - pkg-config
      host:
        - glog
        - ${{ pin_subpackage("stoker", exact=True) }}
        - zeromq
        - zlib
      run:
        - ray-core >=2.30
        - ${{ pin_subpackage("stoker-cpu", exact=True) }}
      ignore_run_exports:
        from_package: [zlib]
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
  license: MIT
  license_file: LICENSE
