# The body of ./dev wheel.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${jobs:?is set by ./dev}"
# shellcheck source=scripts/package/chroot.sh
source "$root/scripts/package/chroot.sh"

wheel_cache=${XDG_CACHE_HOME:-$HOME/.cache}/stoker/wheel
# The oldest that NumPy's own wheels run on.
wheel_glibc=2.28
wheel_conda_platform=linux-$(uname -m | sed s/x86_64/64/)
wheel_tools=("gcc_$wheel_conda_platform=14" "sysroot_$wheel_conda_platform=$wheel_glibc" cmake ninja
    make pkg-config nasm patchelf auditwheel wheel scikit-build-core python=3.12 pip)
# FFTW is the release that Debian has, so that its source can be given with the wheel.
wheel_tools+=(libjpeg-turbo libpng libwebp-base libdeflate zlib jansson zstd lz4-c snappy
    liblzma-devel bzip2 openssl libnghttp2 yaml dav1d-dev fftw=3.3.10 lmdb 'openjpeg>=2.5')
wheel_free_threaded=(python-freethreading=3.14 pip scikit-build-core numpy)
wheel_libraries=(libarchive expat nifticlib tiff curl libsoxr ffmpeg)

# wheel_environment NAME PACKAGE...
wheel_environment() {
    local folder=$wheel_cache/$1
    [[ $(cat "$folder/installed" 2>/dev/null) != "${*:2}" ]] || return 0
    say "Installing ${*:2} in $folder"
    rm -rf "$folder"
    conda_create "$folder" "${@:2}"
    echo "${*:2}" >"$folder/installed"
}

# apt checks them against Debian's signature, and fetches only what has changed.
fetch_wheel_sources() (
    local state=$wheel_cache/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror
    mirror=$(debian_mirror)
    mkdir -p "$state/lists/partial" "$wheel_cache/sources"
    echo "deb-src [signed-by=$keyring] $mirror trixie main" >"$state/sources.list"
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User=root)
    "${apt[@]}" update
    cd "$state" || exit
    "${apt[@]}" source --print-uris "$@" | cut -d ' ' -f 2 >wanted
    cd "$wheel_cache/sources" || exit
    find . -type f -printf '%f\n' | { grep -vxFf "$state/wanted" || true; } | xargs -r -d '\n' rm
    "${apt[@]}" source --download-only "$@" >&2
)

# From here on the compiler sees only the old glibc, and the libraries that the wheels will carry.
enter_wheel_toolchain() {
    local tools=$wheel_cache/tools libraries=$wheel_cache/libraries
    export PATH=$tools/bin:$PATH CMAKE_PREFIX_PATH=$libraries:$tools CMAKE_GENERATOR=Ninja
    export PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig:$tools/lib/pkgconfig PKG_CONFIG_PATH=
    export CMAKE_TOOLCHAIN_FILE=$root/scripts/package/wheel-toolchain.cmake
    export CC CFLAGS="-O2 -DNDEBUG -isystem $libraries/include -isystem $tools/include"
    export LDFLAGS="-L$libraries/lib -L$tools/lib -Wl,--as-needed,-z,relro,-z,now"
    LDFLAGS+=" -Wl,-rpath,$libraries/lib -Wl,-rpath,$tools/lib"
    LDFLAGS+=" -Wl,-rpath-link,$libraries/lib:$tools/lib"
    CC=$(echo "$tools"/bin/*-conda-linux-gnu-gcc)
    unset PYTHONPATH LD_LIBRARY_PATH CPATH LIBRARY_PATH
}

make_wheels() (
    local work=$build/wheel-work output=$build/wheel tools=$wheel_cache/tools environment toggles
    enter_wheel_toolchain
    "$root/scripts/package/wheel-libraries" "$wheel_cache"/{sources,libraries} "$jobs" \
        "${wheel_libraries[@]}"
    toggles=$(python "$root/scripts/package/split_wheel.py" toggles)
    rm -rf "$work/whole" "$output"
    for environment in tools free-threaded; do
        say "Building for $("$wheel_cache/$environment/bin/python" -VV)"
        CMAKE_BUILD_PARALLEL_LEVEL=$jobs "$wheel_cache/$environment/bin/python" -m pip wheel \
            --quiet --no-deps --no-build-isolation --wheel-dir "$work/whole" "$root" \
            --config-settings build-dir="$work/cmake" \
            --config-settings cmake.args="-DSTOKER_USE_DEFAULT=OFF;-DSTOKER_PACKAGING=wheel;$toggles"
    done
    say "Adding the libraries and their licences"
    python "$root/scripts/package/split_wheel.py" split --output "$output" \
        --platform "manylinux_${wheel_glibc/./_}_$(uname -m)" --conda "$tools" \
        --built "$wheel_cache/libraries" "$work"/whole/*.whl
    mkdir "$output/sources"
    cp "$wheel_cache"/sources/{ffmpeg,libsoxr,fftw3}_* "$root/scripts/package/wheel-libraries" \
        "$output/sources"
)

prepare_wheels() {
    need_packages dpkg-dev debian-archive-keyring binutils
    wheel_environment tools "${wheel_tools[@]}"
    wheel_environment free-threaded "${wheel_free_threaded[@]}"
    fetch_wheel_sources "${wheel_libraries[@]}" fftw3
}

command_wheel() {
    prepare_wheels
    make_wheels
    say "The wheels are in $build/wheel. To install them all:"
    echo "pip install numpy && pip install --no-index --find-links $(printf %q "$build/wheel")" \
        "'stoker[url,media,fftw]'"
}
