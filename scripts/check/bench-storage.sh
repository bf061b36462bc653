# The body of ./dev bench-storage.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${build_packages:?is set by ./dev}"

command_bench_storage() {
    need_packages "${build_packages[@]}"
    compile
    STOKER_BUILD=$build "$python" "$root/tests/bench/storage_speed.py" "$@"
}
