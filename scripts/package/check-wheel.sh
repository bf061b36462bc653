# The body of ./dev check-wheel.
# shellcheck shell=bash
: "${root:?is set by ./dev}" "${build:?is set by ./dev}" "${sample_photos:?is set by ./dev}"
# shellcheck source=scripts/package/wheel.sh
source "$root/scripts/package/wheel.sh"

# gather_inputs FOLDER PHOTOS: all that the chroot needs, as it reaches no package index.
gather_inputs() {
    local folder=$1 photos=$2 photo count=0 tools=$wheel_cache/tools
    mkdir -p "$folder"/{wheels,imagenet/train/{even,odd}}
    cp "$build"/wheel/*.whl "$folder/wheels"
    cp "$root"/{README.md,examples/plugin.c,tests/bench/wheel_speed.py} "$folder"
    cp "$root"/tests/python/check_{wheel,threads}.py "$folder"
    cp -r "$root/tests/data/columns" "$tools"/lib/python3.12/site-packages/pip "$folder"
    "$tools/bin/pip" download --quiet --dest "$folder/back-end" scikit-build-core
    git clone --quiet --bare --no-hardlinks "$root" "$folder/stoker.git"
    while ((count < 200)) && read -r -d '' photo; do
        cp "$photo" "$folder/imagenet/train/$( ((count % 2)) && echo odd || echo even)/$count.jpg"
        count=$((count + 1))
    done < <(find "$photos" -iname '*.jp*g' -print0 | sort -z)
    ((count)) || die "$photos has no JPEG photo"
    ffmpeg -loglevel error -f lavfi -i color=0x336699:64x48:d=1 -c:v libx264 "$folder/blue.mp4"
    "$tools/bin/openssl" req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=loopback -quiet \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$folder/key.pem" -out "$folder/server.pem"
}

# wheel_venv ENVIRONMENT FOLDER PACKAGE...: the core wheel, and these from the index.
wheel_venv() {
    "$wheel_cache/$1/bin/python" -m venv "$2"
    "$2/bin/pip" install --quiet "${@:3}"
    "$2/bin/pip" install --quiet --no-index --find-links "$build/wheel" stoker
}

command_check_wheel() {
    local photos=${1:-$sample_photos} work=$build/check-wheel
    (($#)) || need_packages mate-backgrounds
    need_packages git ffmpeg mmdebstrap uidmap ca-certificates
    unset PYTHONPATH STOKER_MODULE_PATH LD_LIBRARY_PATH PYTHON_GIL
    export PIP_DISABLE_PIP_VERSION_CHECK=1
    command_wheel
    rm -rf "$work"
    gather_inputs "$work/in" "$photos"

    say "Using the wheel from the threads of a free-threaded Python"
    wheel_venv free-threaded "$work/free-threaded" numpy
    env --chdir="$work/in" "$work/free-threaded/bin/python" check_threads.py

    say "Checking a user's script against the wheel's stubs"
    wheel_venv tools "$work/typed" numpy mypy
    cp "$root/tests/python/check_types.py" "$work"
    env --chdir="$work" typed/bin/mypy --strict check_types.py

    in_chroot trixie "$work/in" "$work/out" wheel --include=python3,python3-numpy
    rm -rf "$work"
    say "The wheels and the git URL passed"
}
