# shellcheck shell=bash disable=SC2154
# ./dev check-ffmpeg [MAJOR...] builds the FFmpeg module on conda-forge's FFmpeg 7 and 8, or on the
# given versions, and runs the audio and video tests with each. ./dev test has the system's.

# check_one_ffmpeg MAJOR
check_one_ffmpeg() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/stoker/ffmpeg-$1
    if [[ ! -f $prefix/lib/pkgconfig/libavcodec.pc ]]; then
        say "Installing FFmpeg $1 in $prefix"
        conda_create "$prefix" "ffmpeg=$1.*=lgpl*"
    fi

    # Only FFmpeg is to come from there, so pkg-config gets descriptions of its libraries alone.
    local described=$build/ffmpeg-$1 library
    rm -rf "$described"
    mkdir -p "$described"
    for library in avformat avcodec avutil swscale; do
        ln -s "$prefix/include/lib$library" "$prefix/lib/lib$library.so" "$described/"
        printf '%s\n' "Name: lib$library" "Description: FFmpeg $1" "Version: $1" \
            "Cflags: -I$described" "Libs: -L$described -l$library -Wl,-rpath,$prefix/lib" \
            >"$described/lib$library.pc"
    done
    PKG_CONFIG_PATH=$described compile -U 'ffmpeg_pc*' -U '__pkg_config_checked_ffmpeg*' \
        -U 'pkgcfg_lib_ffmpeg*' -DSTOKER_WERROR=ON -DUSE_FFMPEG=ON
    [[ $(ldd "$build/lib/stoker-0/ffmpeg.so" 2>&1) == *"$prefix/lib/libavcodec.so"* ]] ||
        die "the module does not use the FFmpeg in $prefix"

    say "Testing with FFmpeg $1"
    # FFmpeg's own dependencies must be loaded before Python packages bring the system's older ones.
    echo "import ctypes; ctypes.CDLL('$prefix/lib/libavformat.so')" >"$build/python/sitecustomize.py"
    (cd "$root" && STOKER_BUILD=$build PYTHONPATH=$build/python \
        "$python" -m pytest -q tests/operators/video tests/operators/audio)
}

command_check_ffmpeg() {
    need_packages "${build_packages[@]}" "${test_packages[@]}"
    (($#)) || set -- 7 8
    build=$build/check-ffmpeg
    local major
    for major in "$@"; do
        check_one_ffmpeg "$major"
    done
}
