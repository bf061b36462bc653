# The body of ./dev check-scaling: runs Stoker under a real torchrun, mpirun and Ray cluster.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${peers:?is set by ./dev}"

ray_packages=('ray[data]' pytest pillow)
ray_venv=${peers%/*}/ray

install_ray() {
    [[ $(cat "$ray_venv/installed" 2>/dev/null) == "${ray_packages[*]}" ]] && return
    say "Installing ${ray_packages[*]} in $ray_venv"
    need_packages python3-venv ca-certificates
    "$python" -m venv "$ray_venv"
    "$ray_venv/bin/pip" install --quiet --disable-pip-version-check "${ray_packages[@]}"
    echo "${ray_packages[*]}" >"$ray_venv/installed"
}

# These launchers listen on every address, so they get a network that has only loopback. Their own
# process numbers make sure that none of their processes outlives the command.
isolated() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    STOKER_BUILD=$build PYTHONPATH=$build/python RAY_USAGE_STATS_ENABLED=0 \
        unshare --map-root-user --net --pid --mount-proc --fork --kill-child \
        sh -ec 'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; "$@"' - "$@"
}

check_launchers() {
    install_peers
    need_packages openmpi-bin libopenmpi-dev
    say "Running the examples under torchrun and mpirun"
    isolated "$peers/bin/python" -m pytest -q "$root/tests/serving/check_launchers.py" "$@"
}

check_ray() {
    install_ray
    say "Running stoker.ray on a local cluster"
    isolated "$ray_venv/bin/python" -m pytest -q "$root/tests/serving/check_ray.py" "$@"
}

check_bench() {
    install_ray
    isolated "$ray_venv/bin/python" "$root/tests/bench/suites/scaling.py" "$@"
}

command_check_scaling() {
    [[ ${1:-ray} =~ ^(launchers|ray|bench)$ ]] ||
        die "usage: ./dev check-scaling [launchers|ray [PYTEST OPTIONS] | bench DIR [OPTIONS]]"
    need_packages iproute2 util-linux
    command_build
    local check
    for check in ${1:-launchers ray}; do
        "check_$check" "${@:2}"
    done
}
