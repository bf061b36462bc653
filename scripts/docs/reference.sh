# The body of ./dev reference.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

command_reference() {
    need_packages "${build_packages[@]:?}" "${module_packages[@]:?}" python3-pil
    compile
    cmake --build "$build" --target update_manifests >&2
    say "Writing the references for the operators, the command and Python"
    PYTHONPATH=$build/python "${python:?}" -B "$root/scripts/docs/reference_page.py" "$build/bin/stoker"
    "$python" -B "$root/scripts/docs/command_reference.py" "$build/bin/stoker"
    "$python" -B "$root/scripts/docs/python_reference.py"
}
