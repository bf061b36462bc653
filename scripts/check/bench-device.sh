# The body of ./dev bench-device.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"

command_bench_device() {
    need_packages "${build_packages[@]:?}" libcmocka-dev
    compile -DUSE_CUDA=ON -DSTOKER_TESTS=ON
    STOKER_BUILD=$build "$python" "$root/tests/device/host_time.py" "$@"
}
