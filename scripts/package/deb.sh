# The body of ./dev deb, and the parts of it that the other package commands share.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}"

# Packages are made from a commit, so that its name says exactly what is in them.
export_tree() {
    local folder=$1 revision=${STOKER_REVISION:-HEAD}
    git -C "$root" rev-parse --quiet --verify "$revision^{commit}" >/dev/null ||
        die "packages are made from a commit, and $root has no commit $revision"
    [[ $revision != HEAD || -z $(git -C "$root" status --porcelain) ]] ||
        echo "dev: changes that are not committed are left out" >&2
    mkdir -p "$folder"
    git -C "$root" -c tar.umask=022 archive "$revision" | tar -x -C "$folder"
}

# A commit that is no release gets a version of its own, so that apt sees a later one as newer. It
# sorts below the release that it leads to, and above one that it comes after.
name_snapshot() {
    local tree=$1 revision=${STOKER_REVISION:-HEAD} version seconds entry mark='~'
    version=$(dpkg-parsechangelog -l "$tree/debian/changelog" -S Version)
    git -C "$root" tag --points-at "$revision" | grep -qxF "v${version%-*}" && return
    git -C "$root" tag --merged "$revision" | grep -qxF "v${version%-*}" && mark=+
    seconds=$(git -C "$root" log -1 --format=%ct "$revision")
    entry="stoker (${version%-*}${mark}git$(date -u -d "@$seconds" +%Y%m%d.%H%M%S)-${version##*-})"
    entry+=$' unstable; urgency=medium\n\n'
    entry+="  * Snapshot of commit $(git -C "$root" rev-parse "$revision^{commit}")."$'\n\n'
    entry+=" -- $(dpkg-parsechangelog -l "$tree/debian/changelog" -S Maintainer)"
    entry+="  $(date -u -R -d "@$seconds")"
    printf '%s\n\n%s\n' "$entry" "$(cat "$tree/debian/changelog")" >"$tree/debian/changelog"
}

# Leaves the source package in an emptied folder, and its tree in FOLDER/stoker.
make_source_package() {
    local folder=$1 version
    rm -rf "$folder"
    export_tree "$folder/stoker"
    name_snapshot "$folder/stoker"
    version=$(dpkg-parsechangelog -l "$folder/stoker/debian/changelog" -S Version)
    git -C "$root" -c tar.umask=022 archive --prefix="stoker-${version%-*}/" \
        "${STOKER_REVISION:-HEAD}" ':!debian' | gzip -9n >"$folder/stoker_${version%-*}.orig.tar.gz"
    (cd "$folder" && dpkg-source --build stoker)
}

# Makes a folder of packages a repository.
write_index() (
    cd "$1" || exit
    apt-ftparchive packages . >Packages
    local release
    release=$(apt-ftparchive -o APT::FTPArchive::Release::Label=Stoker release .)
    echo "$release" >Release
)

apt_source() {
    printf 'Types: deb\nURIs: file:%s\nSuites: ./\nTrusted: yes\n' "${1// /%20}"
}

# The profiles that add libstoker0-cuda, if there is an nvcc to build it with.
cuda_profiles() {
    local nvcc
    nvcc=$(command -v "${CUDACXX:-nvcc}") || return 0
    echo -n pkg.stoker.cuda
    dpkg-query --search "$nvcc" 2>/dev/null | grep -q '^nvidia-cuda-toolkit' ||
        echo -n " pkg.stoker.localcuda"
}

# build_here TREE PROFILES [DPKG-BUILDPACKAGE OPTIONS]
build_here() (
    if ! DEB_BUILD_PROFILES=$2 dpkg-checkbuilddeps "$1/debian/control"; then
        apt_get update || true
        apt_get build-dep --build-profiles "${2// /,}" "$1"
    fi
    cd "$1" && DEB_BUILD_PROFILES=$2 dpkg-buildpackage --no-sign --jobs-try="${jobs:?}" "${@:3}"
)

command_deb() {
    have dpkg || die "./dev deb needs Debian, or a system made from it"
    need_packages git build-essential apt-utils lintian
    local work=$build/deb-work output=$build/deb profiles=${DEB_BUILD_PROFILES:-}
    # Debian's own tools come before those of a Python or conda environment.
    export PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH

    if ! [[ " $profiles " =~ \ (cross|pkg\.stoker\.(no)?cuda)\  ]]; then
        profiles=$(xargs <<<"$profiles $(cuda_profiles)")
    fi
    say "Making the source package"
    make_source_package "$work"
    say "Building the packages${profiles:+ with $profiles}"
    build_here "$work/stoker" "$profiles"

    rm -rf "$work/stoker" "$output"
    mv "$work" "$output"
    write_index "$output"
    apt_source "$output" >"$output/stoker.sources"
    say "Running lintian"
    lintian --display-info --fail-on error,warning "$output"/*.changes
    say "The packages are in $output. To install them:"
    printf '%s\n' "sudo cp $(printf %q "$output/stoker.sources") /etc/apt/sources.list.d/" \
        "sudo apt update" "sudo apt install stoker python3-stoker"
}
