# The body of ./dev bench-parquet.
# shellcheck shell=bash
: "${root:?is set by ./dev}"

command_bench_parquet() {
    # shellcheck source=/dev/null
    source "$root/scripts/check/compare-parquet.sh"
    with_column_packages "$root/tests/bench/parquet_speed.py" "$@"
}
