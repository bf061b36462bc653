# What conda-forge's own pinning would supply in a feedstock.
c_compiler: [gcc]
c_compiler_version: ["14"]
cxx_compiler: [gxx]
cxx_compiler_version: ["14"]
# CUDA 13 would shut out the drivers for CUDA 12.
cuda_compiler: [cuda-nvcc]
cuda_compiler_version: ["12.9"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python_min: ["3.11"]
# Each package is solved alone, and must get the versions that the one build had.
libavif: ["1.3"]
libjxl: ["0.11"]
