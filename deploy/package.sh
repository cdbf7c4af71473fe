#!/usr/bin/env bash
# Builds a tarball and, where dpkg-deb is installed, a .deb, into target/package.
# BRAMA_BIN names a binary to pack instead of building one.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

if [ -z "${BRAMA_BIN:-}" ]; then
  cargo build --profile dist --locked --bin brama
fi
binary=${BRAMA_BIN:-target/dist/brama}
version=$("$binary" --version | cut -d' ' -f2)
out=target/package
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"

add_manual() {
  mkdir -p "$1"
  cp -R README.md CORE.md CHANGELOG.md SECURITY.md LICENSE docs deploy "$1"
  rm -r "$1/deploy/link"
  cp crates/providers/models/LICENSE "$1/LICENSE.model-table"
  cp src/console/page/vendor/LICENSE "$1/LICENSE.preact"
}

name="brama-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)"
add_manual "$stage/$name"
install -m 755 "$binary" "$stage/$name/brama"
tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
echo "$out/$name.tar.gz"

command -v dpkg-deb >/dev/null || exit 0
root=$stage/deb
add_manual "$root/usr/share/doc/brama"
install -D -s -m 755 "$binary" "$root/usr/bin/brama"
install -D -m 644 deploy/systemd/brama.service "$root/lib/systemd/system/brama.service"
for target in bash:bash-completion/completions/brama zsh:zsh/vendor-completions/_brama fish:fish/vendor_completions.d/brama.fish; do
  "$binary" completions "${target%%:*}" | install -D -m 644 /dev/stdin "$root/usr/share/${target#*:}"
done
install -d "$root/etc/brama"
install -D -m 755 deploy/debian/postinst.sh "$root/DEBIAN/postinst"
install -D -m 755 deploy/debian/prerm.sh "$root/DEBIAN/prerm"

architecture=$(dpkg --print-architecture)
glibc=$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)
cat >"$root/DEBIAN/control" <<CONTROL
Package: brama
Version: $version
Architecture: $architecture
Maintainer: The Brama maintainers
Depends: adduser, ca-certificates, libc6 (>= $glibc), libgcc-s1
Section: net
Priority: optional
Description: gateway between AI clients and your own provider accounts
 Serves whenever any account can, renews its grants, and otherwise says why,
 who fixes it and when.
CONTROL
dpkg-deb --root-owner-group --build "$root" "$out/brama_${version}_$architecture.deb" >/dev/null
echo "$out/brama_${version}_$architecture.deb"
