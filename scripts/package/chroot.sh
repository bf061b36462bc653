# Runs a task in a throwaway Debian system.
# shellcheck shell=bash
: "${root:?is set by ./dev}"

debian_mirror() {
    local mirror
    # shellcheck disable=SC2016 # This is apt's own notation.
    mirror=${STOKER_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' \
        'Label: Debian' | sed -n 1p)}
    [[ $mirror ]] || die "apt has no Debian mirror here; name one in STOKER_MIRROR"
    echo "$mirror"
}

# in_chroot SUITE INPUT OUTPUT TASK [MMDEBSTRAP OPTIONS]: the task finds the folder INPUT as /in,
# and what it leaves in /out becomes OUTPUT.
in_chroot() {
    local suite=$1 input=$2 output=$3 task=$4 mirror
    mirror=$(debian_mirror)
    rm -rf "$output"
    mkdir -p "$output"
    apt-config dump | sed -nE '/^Acquire::(https?::Proxy|Check-)/Ip' >"$output.apt.conf"
    # shellcheck disable=SC2016 # mmdebstrap gives its hooks the chroot as $1.
    mmdebstrap --variant=apt --format=null --aptopt="$output.apt.conf" \
        --dpkgopt=force-unsafe-io "${@:5}" \
        --customize-hook='mkdir "$1/in" "$1/out" "$1/scripts"' \
        --customize-hook="sync-in ${input@Q} /in" \
        --customize-hook="sync-in ${root@Q}/scripts /scripts" \
        --customize-hook='env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 \
            chroot "$1" /scripts/package/in-chroot '"$task ${jobs:?}" \
        --customize-hook="sync-out /out ${output@Q}" \
        "$suite" - "deb $mirror $suite main"
}
