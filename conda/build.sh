#!/usr/bin/env bash
# Builds the modules named in MODULES. With CORE set it installs all of Stoker, and else only those.
set -euo pipefail

read -ra options <<<"${CMAKE_ARGS:-}"
read -ra modules <<<"${MODULES:?}"
options+=(-DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib
    -DSTOKER_PACKAGING=conda -DSTOKER_USE_DEFAULT=OFF)
for module in "${modules[@]}"; do
    options+=("-DUSE_${module^^}=ON")
done
if [[ ${CORE:-} ]]; then
    options+=(-DSTOKER_PYTHON=ON "-DPython3_EXECUTABLE=$PYTHON")
else
    options+=(-DSTOKER_PYTHON=OFF)
fi

cmake -S . -B build "${options[@]}"
cmake --build build --parallel "$CPU_COUNT"
if [[ ${CORE:-} ]]; then
    cmake --install build --strip
else
    for module in "${modules[@]}"; do
        cmake --install build --strip --component "module-$module"
    done
fi
