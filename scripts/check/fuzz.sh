# The body of ./dev fuzz: runs the targets of tests/fuzz under libFuzzer and the sanitizers.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${jobs:?is set by ./dev}"
: "${build_packages:?is set by ./dev}" "${module_packages:?is set by ./dev}"

# fuzz_one SECONDS NAME
fuzz_one() {
    local seconds=$1 name=$2 more=()
    [[ $name == image ]] && more=("$root"/tests/data/{awkward/{ok,bad},variants})
    mkdir -p "$build/corpus/$name"
    if "$build/tests/fuzz_$name" -max_total_time="$seconds" -max_len=16384 \
        -timeout=20 -artifact_prefix="$build/$name-" "$build/corpus/$name" \
        "$root/tests/fuzz/seeds/$name" "${more[@]}" >"$build/$name.log" 2>&1; then
        echo "$name: $(tail -n 1 "$build/$name.log")"
    else
        echo "$name: FAILED; see $build/$name.log"
        return 1
    fi
}

command_fuzz() {
    local seconds=${1:-180} names=("${@:2}") file
    [[ $seconds =~ ^[1-9][0-9]*$ ]] || die "usage: ./dev fuzz [SECONDS [TARGET...]]"
    if ((${#names[@]} == 0)); then
        for file in "$root"/tests/fuzz/seeds/*; do
            names+=("${file##*/}")
        done
    fi
    need_packages "${build_packages[@]}" "${module_packages[@]}" libcmocka-dev clang libclang-rt-dev
    build=$build/fuzz
    say "Building in $build"
    CC=clang CXX=clang++ configure -DSTOKER_ASSERTS=ON -DSTOKER_TESTS=ON -DSTOKER_PYTHON=OFF -DUSE_CUDA=OFF \
        -DSTOKER_SANITIZE=address,undefined,fuzzer-no-link
    local launcher
    set_sanitizer_options
    "${launcher[@]}" cmake --build "$build" --parallel "$jobs" >&2

    say "Fuzzing each for $seconds s; corpora, logs and inputs that fail are kept in $build"
    export -f fuzz_one
    export root build
    printf '%s\n' "${names[@]}" |
        "${launcher[@]}" xargs -n 1 -P "$jobs" bash -c 'fuzz_one "$@"' bash "$seconds" ||
        die "mend each finding, and add its input to tests/fuzz/seeds"
}
