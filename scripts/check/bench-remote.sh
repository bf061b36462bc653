# The body of ./dev bench-remote.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${peers:?is set by ./dev}"
: "${build_packages:?is set by ./dev}" "${module_packages:?is set by ./dev}"

command_bench_remote() {
    local venv=$build/streaming-packages
    install_peers
    need_packages "${build_packages[@]}" "${module_packages[@]}" curl
    if ! "$venv/bin/python" -c 'import datasets, webdataset' 2>/dev/null; then
        say "Installing webdataset and datasets in $venv"
        "$peers/bin/python" -m venv --clear --system-site-packages "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
            aiohttp datasets requests webdataset==1.0.2
    fi
    compile
    STOKER_BUILD=$build PYTHONPATH=$build/python \
        "$venv/bin/python" "$root/tests/bench/remote_speed.py" "$@"
}
