# The body of ./dev bench-containers.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${build_packages:?is set by ./dev}" "${module_packages:?is set by ./dev}"

command_bench_containers() {
    local peers=${XDG_CACHE_HOME:-$HOME/.cache}/stoker/peers interpreter=$python
    # Only the comparison on a folder of photos needs DALI.
    if [[ -d ${1:-} ]]; then
        install_peers "$peers"
        interpreter=$peers/bin/python
    fi
    need_packages "${build_packages[@]}" "${module_packages[@]}"
    compile
    STOKER_BUILD=$build "$interpreter" "$root/tests/bench/container_speed.py" "$@"
}
