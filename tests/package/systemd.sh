#!/usr/bin/env bash
# Runs lifecycle.sh in a guest whose root has only systemd and what the packages depend on.
# Usage: systemd.sh BUILD_DIRECTORY, after ./dev package
set -euo pipefail
build=$(readlink -f "$1")
here=$(dirname "$(readlink -f "$0")")
debs=$build/guest/debs
root=$build/guest/clean-root

rm -rf "$debs"
mkdir -p "$debs"/{old,new}
cp "$build"/packages/*.deb "$debs/old"
for deb in "$debs"/old/*.deb; do
    dpkg-deb --raw-extract "$deb" "$debs/unpacked"
    version=$(dpkg-deb --field "$deb" Version)
    sed -i "/^Version:/s/$/+1/; s/(= $version)/(= $version+1)/" "$debs/unpacked/DEBIAN/control"
    dpkg-deb --build "$debs/unpacked" "$debs/new" >/dev/null
    rm -r "$debs/unpacked"
done

needed=$(for deb in "$debs"/old/*.deb; do dpkg-deb --field "$deb" Depends; done | tr , '\n' |
    awk 'NF && $1 !~ /^jobwarden/ { print $1 }' | sort -u | paste -sd ,)
if [[ $(cat "$root.packages" 2>/dev/null) != "$needed" ]]; then
    rm -rf "$root"
    # shellcheck source=/dev/null
    mmdebstrap --quiet --variant=apt --include="systemd,systemd-sysv,dbus,$needed" \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root"
    echo "$needed" >"$root.packages"
fi
JOBWARDEN_GUEST_ROOT=$root exec "$here/../guest/run.sh" "$build/guest" 6.1 v2 "/host$here/lifecycle.sh" "/host$debs"
