#!/usr/bin/env bash
# Fetches one of Debian's kernels and builds the guest's initramfs. Usage: kernel.sh SERIES DIRECTORY
set -euo pipefail
series=$1
directory=$2
here=$(dirname "$(readlink -f "$0")")
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$directory"
cd "$directory"

fetch() {
    local meta=linux-image-$series-amd64 package
    [[ $series != 6.1 ]] || meta=linux-image-amd64
    package=$(apt-cache depends "$meta" | awk '$1 == "Depends:" && $2 ~ /^linux-image-[0-9]/ { print $2; exit }')
    [[ -n $package ]] && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
}

if [[ ! -f vmlinuz ]]; then
    rm -rf ./*.deb unpacked modules
    fetch || { apt-get -qq update && fetch; }
    dpkg-deb -x ./*.deb unpacked
    [[ -d unpacked/lib ]] || ln -s usr/lib unpacked/lib
    version=$(basename unpacked/lib/modules/*)
    depmod -b unpacked "$version"
    mkdir modules
    order=100
    for module in $(modprobe -d unpacked -S "$version" -a --show-depends virtio_pci 9pnet_virtio 9p overlay |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
        xz -dcf "$module" >"modules/$order.ko"
        ((++order))
    done
    cp unpacked/boot/vmlinuz-* vmlinuz
    rm -rf ./*.deb unpacked
fi

if [[ ! initramfs -nt $here/init.sh ]]; then
    rm -rf root
    mkdir -p root/bin
    cp -r modules root/
    cp "$(command -v busybox)" root/bin/
    install -m 755 "$here/init.sh" root/init
    (cd root && find . | cpio --quiet -o -H newc) >initramfs.new
    mv initramfs.new initramfs
    rm -rf root
fi
