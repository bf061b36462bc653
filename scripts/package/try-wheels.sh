# What in-chroot does for ./dev check-wheel, on a system that starts with only Python and NumPy.
# shellcheck shell=bash

# The system has no pip, so this runs the copy in /in.
pip_install() {
    "/opt/$1/bin/python" /in/pip install --no-index --disable-pip-version-check "${@:2}"
}

check() {
    env --chdir=/in "/opt/$1/bin/python" check_wheel.py "${@:2}"
}

try_wheels() {
    say "Installing the core wheel"
    python3 -m venv --without-pip --system-site-packages /opt/wheel
    pip_install wheel --quiet --find-links /in/wheels stoker
    check wheel recipe readme containers advice_on_extras

    say "Adding its extras"
    pip_install wheel --quiet --find-links /in/wheels 'stoker[url,media,fftw]'
    check wheel whisper video licences untrusted_server
    mkdir -p /etc/ssl/certs
    cat /in/server.pem >>/etc/ssl/certs/ca-certificates.crt
    check wheel trusted_server
}

try_git_url() {
    local packages install=(git --find-links /in/back-end git+file:///in/stoker.git)
    say "Installing from a git URL, first without the headers"
    apt_get install git gcc libc6-dev cmake ninja-build bsdutils
    git config --global safe.directory '*'
    python3 -m venv --without-pip --system-site-packages /opt/git
    ! pip_install "${install[@]}" >/out/failed.log 2>&1 || die "it built without the headers"
    read -ra packages < <(sed -n 's/^ *Debian: apt install //p' /out/failed.log) ||
        die "pip named no packages: $(cat /out/failed.log)"

    say "Again in a terminal, with the packages that it named: ${packages[*]}"
    apt_get install "${packages[@]}" python3-dev
    export -f pip_install
    export CFLAGS=-march=native CMAKE_BUILD_PARALLEL_LEVEL=${jobs:?}
    SHELL=/bin/bash script --quiet --return --log-out /out/terminal.log \
        --command "pip_install ${install[*]}" </dev/null
    grep -q "Stoker's modules in this build: " /out/terminal.log || die "pip named no modules"
    check git recipe readme plugin advice_on_toggles
    check wheel plugin
}

compare_speeds() {
    say "Timing the core wheel against that native build"
    python3 /in/wheel_speed.py /opt/{wheel,git}/bin/stoker /in/imagenet/train
}
