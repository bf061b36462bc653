# The bodies of the ./dev commands that check the Python package against larger things.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"

framework_packages=(torch torchvision timm lightning accelerate torchdata transformers jax)
framework_packages+=(albumentations numba pytest pillow)

pip_install() {
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# Builds, and runs a Python that has the frameworks. The comparison's environment, if it is there,
# saves the download of torch.
python_with_frameworks() {
    local venv=$build/frameworks peers=${XDG_CACHE_HOME:-$HOME/.cache}/stoker/peers
    command_build
    if [[ $(cat "$venv/installed" 2>/dev/null) != "${framework_packages[*]}" ]]; then
        say "Installing ${framework_packages[*]} in $venv"
        if [[ -x $peers/bin/python ]]; then
            "$peers/bin/python" -m venv --clear --system-site-packages "$venv"
        else
            need_packages python3-venv ca-certificates
            "$python" -m venv --clear "$venv"
        fi
        pip_install "$venv" "${framework_packages[@]}"
        echo "${framework_packages[*]}" >"$venv/installed"
    fi
    STOKER_BUILD=$build PYTHONPATH=$build/python "$venv/bin/python" "$@"
}

command_check_frameworks() {
    export HF_HUB_OFFLINE=1
    STOKER_MANUAL_NEEDS=torch python_with_frameworks -m pytest -q "$root"/tests/{python,manual} "$@"
}

command_check_training() {
    need_packages dataset-fashion-mnist
    python_with_frameworks "$root/tests/bench/python_training.py" "$@"
}

command_check_top1() {
    python_with_frameworks "$root/tests/bench/python_top1.py" "$@"
}

command_bench_converted() {
    HF_HUB_OFFLINE=1 python_with_frameworks "$root/tests/bench/converted_speed.py" "$@"
}

command_bench_python() {
    python_with_frameworks "$root/tests/bench/python_speed.py" "$@"
}
