#!/usr/bin/env bash
# Clones the last commit, builds it with plain CMake, installs it, and runs the demo from the installation.
set -euo pipefail
source=$(readlink -f "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"

git clone --quiet "file://$source" clone
cmake -S clone -B clone/build -DBUILD_TESTING=OFF
cmake --build clone/build --parallel "$(nproc)"
cmake --install clone/build --prefix "$work/prefix"
rm -rf clone

grep -x "ExecStart=$work/prefix/bin/jobwarden" prefix/lib/systemd/system/jobwarden.service
"$source/packaging/demo.sh" prefix/bin | tee demo.out
grep -q "export OMP_NUM_THREADS=1$" demo.out
