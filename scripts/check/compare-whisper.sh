# The body of ./dev compare-whisper.
# shellcheck shell=bash
: "${root:?is set by ./dev}"

command_compare_whisper() {
    with_peers "$root/tests/peers/whisper_transcripts.py" "$@"
}
