# The body of ./dev soak.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

command_soak() {
    need_packages "${build_packages[@]:?}" "${module_packages[@]:?}" ffmpeg
    compile
    STOKER_BUILD=$build PYTHONPATH=$build/python "${python:?}" -B "$root/tests/bench/soak.py" "$@"
}
