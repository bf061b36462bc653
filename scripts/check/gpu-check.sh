# The body of ./dev gpu-check. It installs nothing, as a machine with a GPU may have no network.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

gpu_check_usage() {
    cat <<'END'
Usage: ./dev gpu-check [--no-build] [DIR] [--batch-size N] [--threads N] [--seconds S] [--rounds N]

On GPU 0: compares batches with the CPU's, checks stream order with torch, JAX and CuPy, runs
compute-sanitizer, and times the JPEGs under DIR against the CPU plus a copy, torchvision and DALI.
Whatever is not installed is skipped, and named. Without a GPU it only says so.

It builds first, unless given --no-build. It uses the python3 on PATH if that has NumPy, or
STOKER_PYTHON.
END
}

choose_gpu_python() {
    if [[ -z ${STOKER_PYTHON:-} ]] &&
        python3 -c 'import sys, numpy; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        python=python3
    fi
    "${python:?}" -c 'import numpy' || die "gpu-check needs a Python with NumPy; name one in STOKER_PYTHON"
}

find_sanitizer() {
    local folder
    command -v compute-sanitizer && return
    for folder in "$(dirname "$(realpath -m "$(command -v nvcc || echo /)")")" /usr/local/cuda/bin; do
        [[ -x $folder/compute-sanitizer ]] && echo "$folder/compute-sanitizer" && return
    done
    return 1
}

command_gpu_check() {
    local checks=$root/tests/device builds=yes gpu sanitizer tool failed=() skipped=
    case ${1:-} in
    --help | -h) gpu_check_usage && return ;;
    --no-build) builds= && shift ;;
    esac
    choose_gpu_python
    if ! gpu=$("$python" "$checks/cuda_driver.py"); then
        say "SKIPPED: gpu-check needs a GPU: $gpu"
        return
    fi
    [[ -z $builds ]] || compile -DUSE_CUDA=ON -DSTOKER_PYTHON=ON
    export PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1

    say "Comparing $gpu with the CPU"
    "$python" "$checks/cuda_cases.py" || failed+=(comparison)
    say "Checking stream order with each framework"
    "$python" "$checks/cuda_frameworks.py" || failed+=(frameworks)
    if "$python" -c 'import pytest, PIL' 2>/dev/null; then
        say "Running the manual's examples"
        STOKER_BUILD=$build STOKER_MANUAL_NEEDS=CUDA "$python" -m pytest -q -p no:cacheprovider \
            "$root/tests/manual/test_examples.py" -k cuda.md || failed+=(manual)
    else
        skipped+=", but the manual's examples need pytest and Pillow and were SKIPPED"
    fi
    if sanitizer=$(find_sanitizer); then
        for tool in memcheck racecheck synccheck initcheck; do
            say "Running compute-sanitizer's $tool"
            "$sanitizer" --tool "$tool" --error-exitcode 1 --target-processes all \
                "$(command -v "$python")" "$checks/cuda_cases.py" | sed '/^  [a-z0-9]/d' ||
                failed+=("$tool")
        done
    else
        skipped+=", but compute-sanitizer is not installed and was SKIPPED"
    fi
    say "Timing"
    "$python" "$checks/cuda_speed.py" "$@" || failed+=(speed)
    ((${#failed[@]} == 0)) || die "on $gpu these failed: ${failed[*]}$skipped"
    say "Passed on $gpu$skipped"
}
