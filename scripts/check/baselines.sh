# The body of ./dev baselines.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

command_baselines() {
    need_packages "${build_packages[@]:?}" "${test_packages[@]:?}"
    compile
    STOKER_BUILD=$build PYTHONPATH=$root/tests "${python:?}" -B -m baselines.record "$@"
}
