#!/usr/bin/env bash
# Builds the image with buildah, and tests it. See docs/image.md.
set -euo pipefail
cd "$(dirname "$0")/.."

base=localhost/machine-config-server-base
options=()
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Makes the base image from packages, and has this machine's npm download for the build, which then works offline.
prepare_without_registry() {
  buildah inspect --type image "$base" >/dev/null 2>&1 || scripts/build-base-image.sh "$base"
  cp package.json package-lock.json "$work"
  npm ci --prefix "$work" --cache "$work/cache" --ignore-scripts --no-audit --no-fund
  printf 'offline=true\nregistry=%s\n' "$(npm config get registry)" >"$work/npmrc"
  options=(--pull-never --build-arg "NODE_IMAGE=$base")
  options+=(--volume "$work/cache:/root/.npm" --volume "$work/npmrc:/root/.npmrc")
}

has_registry=true
if [ "${1:-}" = --no-registry ]; then
  has_registry=false
  shift
fi
if [ $# -gt 1 ] || [[ ${1:-} == -* ]]; then
  echo 'usage: build-image.sh [--no-registry] [TAG]' >&2
  exit 2
fi
tag=${1:-localhost/machine-config-server}

$has_registry || prepare_without_registry
buildah build "${options[@]}" --tag "$tag" .
MCS_IMAGE=$tag node test/image/run.js
