# The body of ./dev gpu-check. It installs nothing, as a machine with a GPU may have no network.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

command_gpu_check() {
    local checks=$root/tests/device builds=yes gpu
    # The python3 on PATH is the one that has the user's frameworks.
    if [[ -z ${STOKER_PYTHON:-} ]] &&
        python3 -c 'import sys, numpy; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        python=python3
    fi
    case ${1:-} in
    --help | -h)
        echo "./dev gpu-check [--no-build] builds, and then runs this with python3 or STOKER_PYTHON:"
        exec "$python" "$checks/gpu_check.py" --help
        ;;
    --no-build) builds= && shift ;;
    esac
    if ! gpu=$("$python" "$checks/cuda_driver.py"); then
        say "SKIPPED: gpu-check needs a GPU: $gpu"
        return
    fi
    [[ -z $builds ]] || compile -DUSE_CUDA=ON -DSTOKER_PYTHON=ON
    STOKER_BUILD=$build "$python" "$checks/gpu_check.py" "$@"
}
