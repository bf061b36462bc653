# For ./dev wheel: this machine's own libraries need a newer glibc, and must not be found.
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
