# The body of ./dev gpu-bundle.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${python:?is set by ./dev}"

command_gpu_bundle() {
    case ${1:---help} in
    --help | -h) ;;
    --no-build) shift ;;
    *)
        need_packages "${build_packages[@]:?}" python3-pil libblas3 liblapack3
        # A build of its own has machine code for every GPU, whatever the usual one is set to.
        build=$build/gpu-bundle
        compile -DSTOKER_USE_DEFAULT=OFF -DUSE_CUDA=ON -DSTOKER_PYTHON=ON
        ;;
    esac
    STOKER_BUILD=$build "$python" -B "$root/tests/device/gpu_bundle.py" "$@"
}
