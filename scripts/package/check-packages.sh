# The body of ./dev check-packages, which runs in-chroot in throwaway Debian systems.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"
# shellcheck source=scripts/package/deb.sh
source "$root/scripts/package/deb.sh"
# shellcheck source=scripts/package/chroot.sh
source "$root/scripts/package/chroot.sh"

all_checks=(build-bookworm install-bookworm build-trixie install-trixie manual toggles-off)
all_checks+=(cross-{arm64,armel,i386,s390x} cuda)
results=$build/check-packages

check_packages_usage() {
    cat <<'END'
Usage: ./dev check-packages [CHECK...]

  build-SUITE     build and test the source package offline, with every toggle on and only its
                  declared dependencies; build it again, compare, and run lintian
  install-SUITE   install what build-SUITE made on a minimal system, weigh it, purge it, and run
                  the autopkgtests
  manual          run the manual's commands that need root, with what build-bookworm made
  toggles-off     build and test with every toggle off and without the modules' libraries
  cross-ARCH      cross-build for a Debian architecture
  cuda            build libstoker0-cuda with this machine's nvcc, and run a CPU job with it on a
                  system that has no driver; skipped without nvcc

With no CHECK, it runs them all, for bookworm and trixie, and for arm64, armel, i386 and s390x. It
checks the last commit, or STOKER_REVISION, with the Debian mirror that apt uses here, or
STOKER_MIRROR.
END
}

# The toolkit is not in main, so this one package is built here and only installed in a chroot.
check_cuda() {
    local work=$results/cuda-packages profiles module
    profiles="$(cuda_profiles) nocheck nodoc nopython"
    need_packages build-essential lintian
    rm -rf "$work"
    mkdir -p "$work"
    dpkg-source --no-copy --extract "$results"/source/*.dsc "$work/stoker"
    while read -r module; do
        profiles+=" $module"
    done < <(grep -o 'pkg\.stoker\.no[a-z0-9]*' "$work/stoker/debian/control" | sort -u)
    PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH build_here "$work/stoker" "$profiles" --build=any
    cp "$work/stoker/debian/tests/cuda" "$work/test"
    rm -rf "$work/stoker"
    lintian --allow-root --display-info --fail-on error,warning "$work"/libstoker0-cuda_*.deb
    write_index "$work"
    in_chroot "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$work" "$results/cuda" cuda
}

check_manual() {
    local work=$results/manual-packages
    compgen -G "$results/build-bookworm/*.deb" >/dev/null || run_check build-bookworm
    need_packages python3
    rm -rf "$work"
    mkdir -p "$work"
    cp "$results"/build-bookworm/*.deb "$work"
    write_index "$work"
    apt_source /in >"$work/stoker.sources"
    python3 -B "$root/tests/manual/blocks.py" >"$work/commands"
    in_chroot bookworm "$work" "$results/manual" manual
}

run_check() {
    local check=$1 suite=${1#*-} source=$results/source
    say "Checking $check"
    case $check in
    build-*) in_chroot "$suite" "$source" "$results/$check" build ;;
    cuda) check_cuda ;;
    manual) check_manual ;;
    toggles-off) in_chroot bookworm "$source" "$results/$check" toggles_off ;;
    cross-*)
        in_chroot bookworm "$source" "$results/$check" cross \
            --architectures="$(dpkg --print-architecture),${check#*-}"
        ;;
    install-*)
        compgen -G "$results/build-$suite/*.deb" >/dev/null || run_check "build-$suite"
        write_index "$results/build-$suite"
        in_chroot "$suite" "$results/build-$suite" "$results/$check" install
        ;;
    esac
}

command_check_packages() {
    local check passed=()
    for check in "$@"; do
        case $check in
        build-?* | install-?* | manual | toggles-off | cross-?* | cuda) ;;
        --help | -h) check_packages_usage && return ;;
        *) check_packages_usage >&2 && return 2 ;;
        esac
    done
    (($#)) || set -- "${all_checks[@]}"
    need_packages git dpkg-dev apt-utils mmdebstrap uidmap debian-archive-keyring
    make_source_package "$results/source"
    rm -rf "$results/source/stoker"
    for check in "$@"; do
        if [[ $check == cuda && -z $(cuda_profiles) ]]; then
            say "SKIPPED: cuda, as there is no nvcc"
        else
            run_check "$check"
            passed+=("$check")
        fi
    done
    say "Passed: ${passed[*]:-nothing}. What they made is in $results"
}
