# The body of ./dev compare-coco.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"
: "${build_packages:?is set by ./dev}"

command_compare_coco() {
    local venv=$build/pycocotools
    need_packages "${build_packages[@]}" python3-venv ca-certificates
    if ! "$venv/bin/python" -c 'import pycocotools' 2>/dev/null; then
        say "Installing pycocotools in $venv"
        "$python" -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check pycocotools==2.0.11
    fi
    compile
    STOKER_BUILD=$build "$venv/bin/python" "$root/tests/peers/coco.py" "$@"
}
