#!/usr/bin/env bash
# Makes a base image with Node from packages, for a machine that reaches package mirrors but no image registry.
# For Debian 12, as root, with buildah, mmdebstrap and micromamba.
set -euo pipefail
tag=${1:?usage: build-base-image.sh TAG}
sources=${APT_SOURCES:-/etc/apt/sources.list.d/debian.sources}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# apt downloads as a user of its own.
chmod 755 "$work"

mmdebstrap --quiet --variant=essential bookworm "$work/root" "$sources"
micromamba create --yes --quiet --prefix "$work/node" --channel conda-forge 'nodejs=24'
cp -a "$work"/node/{bin,lib} "$work/root/usr/local/"

container=$(buildah from scratch)
buildah add --quiet "$container" "$work/root" /
buildah config --env PATH=/usr/local/bin:/usr/bin:/usr/sbin "$container"
buildah commit --quiet --rm "$container" "$tag"
