# The body of ./dev fuzz: runs the JPEG decoder and its seek index under libFuzzer and the sanitizers.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${jobs:?is set by ./dev}"
: "${build_packages:?is set by ./dev}"

# A seed is a JPEG and the target's choices: a crop in the middle, room for an entry, some damage.
write_seeds() {
    local file
    for file in "$root"/tests/data/awkward/{ok,bad}/*.jpg; do
        {
            cat "$file"
            printf '\x50\x60\xa0\xa0\x20\x00\x00\x30\x01\x00\x45\x10\x00\x00\x00\x00\x00\x00'
        } >"$1/seed-${file##*/}"
    done
}

command_fuzz() {
    local seconds=${1:-300}
    [[ $seconds =~ ^[1-9][0-9]*$ ]] || die "usage: ./dev fuzz [SECONDS [LIBFUZZER OPTIONS]]"
    need_packages "${build_packages[@]}" libcmocka-dev clang libclang-rt-dev
    build=$build/fuzz
    say "Building in $build"
    CC=clang CXX=clang++ configure -DSTOKER_TESTS=ON -DSTOKER_PYTHON=OFF \
        -DSTOKER_SANITIZE=address,undefined,fuzzer-no-link
    cmake --build "$build" --parallel "$jobs" --target fuzz_jpeg >&2

    mkdir -p "$build/corpus"
    write_seeds "$build/corpus"
    # Older sanitizers cannot start under the wider address randomisation of newer kernels.
    local launcher=()
    setarch -R true 2>/dev/null && launcher=(setarch -R)
    say "Fuzzing for $seconds s; the corpus, and any input that fails, are kept in $build"
    cd "$build" || return
    UBSAN_OPTIONS=print_stacktrace=1 "${launcher[@]}" tests/fuzz_jpeg -max_total_time="$seconds" \
        -max_len=16384 -timeout=60 -print_final_stats=1 "${@:2}" corpus
}
