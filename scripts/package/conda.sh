# The body of ./dev conda.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"
# shellcheck source=scripts/package/deb.sh
source "$root/scripts/package/deb.sh"

command_conda() {
    local tools=$build/conda-tools work=$build/conda-work output=$build/conda
    PATH=$PATH:$tools/bin
    if ! have rattler-build; then
        say "Installing rattler-build in $tools"
        conda_create "$tools" 'rattler-build>=0.63' patchelf
    fi
    rm -rf "$work" "$output"
    export_tree "$work"
    say "Building and testing the conda packages"
    rattler-build build --recipe "$work/conda" --channel conda-forge --output-dir "$output" "$@"
    rm -rf "$work"
    say "The packages are in $output. To install them:"
    echo "conda install --channel $(printf %q "$output") --channel conda-forge stoker-cpu"
}
