# The body of ./dev test-arm64, which cross-builds the library and tests it under qemu-user.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"
# shellcheck source=scripts/package/check-packages.sh
source "$root/scripts/package/check-packages.sh"

arm64_libraries=libc6-dev,libjpeg-dev,libpng-dev,libwebp-dev,libjansson-dev,libcmocka-dev
arm64_libraries+=,libdeflate-dev

# Unpacked into a folder, so that the system gains no foreign architecture.
make_sysroot() {
    local sysroot=$1 link mirror=${STOKER_MIRROR:-$(debian_mirror)} suite
    [[ $(cat "$sysroot/installed" 2>/dev/null) == "$arm64_libraries" ]] && return
    [[ $mirror ]] || die "apt has no Debian mirror here; name one in STOKER_MIRROR"
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    say "Unpacking the arm64 libraries of $suite in $sysroot"
    rm -rf "$sysroot"
    mkdir -p "$sysroot"
    apt-config dump | sed -nE '/^Acquire::(https?::Proxy|Check-)/Ip' >"$sysroot.conf"
    mmdebstrap --variant=extract --architectures=arm64 --skip=check/qemu --format=tar \
        --aptopt="$sysroot.conf" --include="$arm64_libraries" \
        "$suite" - "deb $mirror $suite main" | tar -x -C "$sysroot" --exclude=./dev
    find "$sysroot" -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    [[ -e $sysroot/lib ]] || ln -s usr/lib "$sysroot/lib"
    echo "$arm64_libraries" >"$sysroot/installed"
}

command_test_arm64() {
    need_packages make cmake pkgconf gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user \
        mmdebstrap uidmap debian-archive-keyring
    local sysroot=$build/arm64-sysroot libraries=lib/aarch64-linux-gnu
    build=$build/arm64
    make_sysroot "$sysroot"
    export PKG_CONFIG_SYSROOT_DIR=$sysroot
    export PKG_CONFIG_LIBDIR=$sysroot/usr/$libraries/pkgconfig:$sysroot/usr/share/pkgconfig
    local toggles
    mapfile -t toggles < <(sed -n 's/^stoker_toggle(\([A-Z_]*\).*/-DUSE_\1=OFF/p' \
        "$root/configure.cmake")
    compile -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_SYSROOT="$sysroot" \
        -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$sysroot" \
        -DSTOKER_TESTS=ON -DSTOKER_PYTHON=OFF "${toggles[@]}"
    say "Testing the library under qemu-user"
    # qemu-user itself aborts when a forked child starts threads, as one in test_guest does.
    ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error \
        --exclude-regex test_guest "$@"
}
