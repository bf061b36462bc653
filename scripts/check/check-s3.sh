# The body of ./dev check-s3.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${build_packages:?is set by ./dev}" "${test_packages:?is set by ./dev}"

command_check_s3() {
    local server=$build/s3-server
    need_packages "${build_packages[@]}" "${test_packages[@]}"
    [[ -x $server/bin/rclone ]] || conda_create "$server" rclone
    compile
    cd "$root" || return
    STOKER_BUILD=$build PATH=$server/bin:$PATH \
        "$python" -m pytest -q tests/peers/s3_server.py "$@"
}
