# The body of ./dev compare-parquet, and what ./dev bench-parquet shares with it.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${peers:?is set by ./dev}"

# Runs the peers' Python with pyarrow and datasets added, offline and with caches of its own.
with_column_packages() {
    local packages=(datasets==5.2.0 pyarrow==27.0.0) venv=$build/column-packages
    install_peers
    if [[ $(cat "$venv/installed" 2>/dev/null) != "${packages[*]}" ]]; then
        say "Installing ${packages[*]} in $venv"
        "$peers/bin/python" -m venv --clear --system-site-packages "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --no-warn-conflicts \
            "${packages[@]}"
        echo "${packages[*]}" >"$venv/installed"
    fi
    # shellcheck disable=SC2154
    need_packages "${build_packages[@]}" "${module_packages[@]}"
    compile
    HF_HUB_OFFLINE=1 HF_ENDPOINT=http://127.0.0.1:9 HF_HOME=$venv/home \
        HF_DATASETS_DISABLE_PROGRESS_BARS=1 STOKER_BUILD=$build PYTHONPATH=$build/python \
        "$venv/bin/python" "$@"
}

command_compare_parquet() {
    if [[ ${1:-} == --fixtures ]]; then
        with_column_packages "$root/tests/data/make_columns.py" "$root/tests/data/columns"
    else
        with_column_packages -m pytest -q "$root/tests/peers/column_packages.py" "$@"
    fi
}
