# The body of ./dev test-cross, which cross-builds the library and tests it under qemu-user.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"
# shellcheck source=scripts/package/check-packages.sh
source "$root/scripts/package/check-packages.sh"

cross_libraries=libc6-dev,libjpeg-dev,libpng-dev,libwebp-dev,libjansson-dev,libcmocka-dev
cross_libraries+=,libdeflate-dev,libatomic1

# make_sysroot FOLDER ARCHITECTURE: unpacked there, so that the system gains no foreign architecture.
make_sysroot() {
    local sysroot=$1 link mirror=${STOKER_MIRROR:-$(debian_mirror)} suite
    [[ $(cat "$sysroot/installed" 2>/dev/null) == "$cross_libraries" ]] && return
    [[ $mirror ]] || die "apt has no Debian mirror here; name one in STOKER_MIRROR"
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    say "Unpacking the $2 libraries of $suite in $sysroot"
    rm -rf "$sysroot"
    mkdir -p "$sysroot"
    apt-config dump | sed -nE '/^Acquire::(https?::Proxy|Check-)/Ip' >"$sysroot.conf"
    mmdebstrap --variant=extract --architectures="$2" --skip=check/qemu --format=tar \
        --aptopt="$sysroot.conf" --include="$cross_libraries" \
        "$suite" - "deb $mirror $suite main" | tar -x -C "$sysroot" --exclude=./dev
    find "$sysroot" -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    [[ -e $sysroot/lib ]] || ln -s usr/lib "$sysroot/lib"
    echo "$cross_libraries" >"$sysroot/installed"
}

command_test_cross() {
    local architecture=${1:-} triplet multiarch
    [[ $architecture ]] || die "name a Debian architecture, such as arm64, armel, i386 or s390x"
    need_packages dpkg-dev
    triplet=$(dpkg-architecture -a"$architecture" -qDEB_HOST_GNU_TYPE 2>/dev/null) ||
        die "Debian has no architecture $architecture"
    multiarch=$(dpkg-architecture -a"$architecture" -qDEB_HOST_MULTIARCH 2>/dev/null)
    need_packages make cmake pkgconf "gcc-$triplet" "libc6-dev-$architecture-cross" qemu-user \
        mmdebstrap uidmap debian-archive-keyring
    local sysroot=$build/$architecture-sysroot
    build=$build/$architecture
    make_sysroot "$sysroot" "$architecture"
    export PKG_CONFIG_SYSROOT_DIR=$sysroot
    export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$multiarch/pkgconfig:$sysroot/usr/share/pkgconfig
    compile -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="${triplet%%-*}" \
        -DCMAKE_C_COMPILER="$triplet-gcc" -DCMAKE_SYSROOT="$sysroot" \
        -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-${multiarch%%-*};-L;$sysroot" \
        -DSTOKER_TESTS=ON -DSTOKER_PYTHON=OFF -DSTOKER_USE_DEFAULT=OFF -DSTOKER_WERROR=ON
    say "Testing the library under qemu-user"
    # qemu-user itself aborts when a forked child starts threads, as one in test_guest does.
    ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error \
        --exclude-regex test_guest "${@:2}"
}
