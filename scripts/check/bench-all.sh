# The body of ./dev bench-all: every figure of docs/performance.md, in one run.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"

# record NAME ARGUMENTS OF ./dev...
record() {
    say "./dev ${*:2}"
    STOKER_BENCH_LOG=$build/bench/$1.jsonl "$root/dev" "${@:2}" | tee -a "$build/bench/tables.md"
}

command_bench_all() {
    [[ $# == 3 && -d $1 && -d $2 && -f $3 ]] || die "usage: ./dev bench-all PHOTOS SPEECH FOOTAGE"
    local photos=$1 speech=$2 footage=$3 runs=(--rounds 3 --seconds 2)
    rm -rf "$build/bench"
    mkdir -p "$build/bench"

    record images bench "$photos" --all "${runs[@]}"
    record recipes bench recipes "$photos" "${runs[@]}"
    record detection bench detection "$photos" "${runs[@]}"
    record yolo bench yolo "$photos" "${runs[@]}"
    record colour bench colour "$photos" --rounds 15 --seconds 0.1
    record geometry bench geometry --rounds 15 --seconds 0.1
    record accelerators bench accelerators --rounds 3 --seconds 0.4
    record audio bench audio "$speech" "${runs[@]}"
    record speech bench speech "$speech" "${runs[@]}"
    record video bench video "$footage" "${runs[@]}"
    record volumes bench volumes
    record containers bench-containers "$photos" "${runs[@]}" --stoker-option=--no-seek-index
    record opening bench-containers
    record python bench-python "$photos"
    record scaling check-scaling bench "$photos" --rounds 3 --seconds 1

    say "Writing $build/bench/tables.md and speed.svg"
    "$python" "$root/tests/bench/summary.py" "$build/bench" | tee -a "$build/bench/tables.md"
}
