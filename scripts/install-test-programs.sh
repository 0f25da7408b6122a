#!/usr/bin/env bash
# Installs the real programs that tests and the benchmark run. For Debian 12, as root, with micromamba on PATH.
# Servers are unpacked into .tools/, so that no service is installed or started.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/bin"

if ! command -v micromamba >/dev/null; then
  echo 'micromamba is needed for kube-apiserver: https://mamba.readthedocs.io' >&2
  exit 1
fi

apt-get update -qq
packages=(acl bubblewrap chromium curl fonts-dejavu-core iproute2 pre-commit systemd wrk)
haproxy_libraries=(liblua5.3-0 libopentracing-c-wrapper0)
virtual_machine=(qemu-system-x86 cpio kmod)
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  "${packages[@]}" "${haproxy_libraries[@]}" "${virtual_machine[@]}" >/dev/null

for package in ignition prometheus prometheus-alertmanager etcd-server haproxy; do
  [ -d "$tools/debian/usr/share/doc/$package" ] && continue
  download=$(mktemp -d)
  chmod 777 "$download"
  (cd "$download" && apt-get download -qq "$package")
  dpkg -x "$download"/*.deb "$tools/debian"
  rm -rf "$download"
done
# Debian's Alertmanager reads its templates from a fixed path.
[ -e /usr/share/prometheus/alertmanager/default.tmpl ] ||
  install -D -m 644 -t /usr/share/prometheus/alertmanager "$tools"/debian/usr/share/prometheus/alertmanager/*.tmpl
[ -x "$tools/conda/bin/kubectl" ] ||
  micromamba create -y -q -p "$tools/conda" -c conda-forge 'kubernetes-server=1.34' 'kubernetes-client=1.34'

[ -f "$tools/vm/initrd" ] || "$(dirname "$0")/build-vm.sh"

cd "$tools/bin"
ln -sf ../debian/usr/lib/dracut/modules.d/30ignition/ignition .
ln -sf ../debian/usr/bin/{ignition-validate,prometheus,promtool,prometheus-alertmanager,etcd} .
ln -sf ../debian/usr/sbin/haproxy .
ln -sf ../conda/bin/{kube-apiserver,kubectl} .
