# The body of ./dev soak.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

command_soak() {
    need_packages "${build_packages[@]:?}" "${module_packages[@]:?}" ffmpeg
    compile
    # Left to itself, glibc raises this threshold and then keeps megabytes of freed memory in each
    # of its arenas: a bounded amount, but one that moves by more than a slow leak would add.
    MALLOC_MMAP_THRESHOLD_=131072 STOKER_BUILD=$build PYTHONPATH=$build/python \
        "${python:?}" -B "$root/tests/bench/soak.py" "$@"
}
