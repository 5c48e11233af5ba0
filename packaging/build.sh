#!/usr/bin/env bash
# Builds the Debian packages and the RPMs from the working tree, and fails on an error of lintian or rpmlint.
# Usage: build.sh OUTPUT_DIRECTORY
set -euo pipefail
output=$(readlink -m "$1")
cd "$(dirname "$0")/.."
source=$PWD
version=$(sed -n 's/^project(jobwarden VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
name=jobwarden-$version
work=$output.work
[[ ! -d /usr/lib/ccache ]] || PATH=/usr/lib/ccache:$PATH

if [[ $(dpkg-parsechangelog -l packaging/debian/changelog -S Version) != "$version" ]] ||
    ! grep -qx "Version: *$version" packaging/rpm/jobwarden.spec; then
    echo "build.sh: debian/changelog and rpm/jobwarden.spec must both be of version $version" >&2
    exit 1
fi

rm -rf "$work"
mkdir -p "$output" "$work/deb" "$work/rpm/SOURCES"
rm -f "$output"/jobwarden*.{deb,rpm}
tarball=$work/rpm/SOURCES/$name.tar.gz
tar -czf "$tarball" --transform "s,^,$name/," --owner 0 --group 0 \
    CMakeLists.txt LICENSE README.md agent bpf docs exporters packaging tests topology

tar -xzf "$tarball" -C "$work/deb"
cd "$work/deb/$name"
cp -r packaging/debian .
DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign
lintian --fail-on error ../*.changes
cp ../*.deb "$output"

# Debian's rpm knows of no installed package, so it cannot check what the build requires. Its brp-compress asks for sh,
# but needs bash.
rpmbuild -ba --nodeps --define "_topdir $work/rpm" \
    --define "__os_install_post bash %{_rpmconfigdir}/brp-compress; bash %{_rpmconfigdir}/brp-strip %{__strip}" \
    "$source/packaging/rpm/jobwarden.spec"
cp "$work"/rpm/RPMS/*/*.rpm "$work"/rpm/SRPMS/*.rpm "$output"
rpmlint --rpmlintrc "$source/packaging/rpm/rpmlintrc" "$output"/*.rpm
rm -rf "$work"
ls "$output"
