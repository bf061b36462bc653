# The body of ./dev compare-containers.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${build_packages:?is set by ./dev}"

command_compare_containers() {
    local venv=$build/container-packages
    need_packages "${build_packages[@]}" libarchive-dev python3-venv ca-certificates
    if ! "$venv/bin/python" -c 'import pytest, tfrecord, webdataset' 2>/dev/null; then
        say "Installing webdataset and tfrecord in $venv"
        "$python" -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check \
            pytest tfrecord==1.14.6 webdataset==1.0.2
    fi
    compile
    STOKER_BUILD=$build "$venv/bin/python" "$root/tests/peers/container_packages.py"
}
