#!/usr/bin/env bash
# Runs tests/collectives with the ranks dealt between two network namespaces, whose only link is a veth pair.
# It needs root and iproute2, and removes the namespaces when it ends.
#
#     ./dev build && ./dev exec scripts/test_on_two_hosts.sh build/release [PYTEST ARGUMENT...]
set -euo pipefail

if (($# < 1)) || [[ ! -x $1/bin/mki ]]; then
  echo "usage: $0 BUILD [PYTEST ARGUMENT...], where BUILD is a finished build with MPI" >&2
  exit 2
fi
build=$(readlink -f "$1")
tests=$(dirname "$(readlink -f "$0")")/../tests/collectives
mpiexec=$(command -v mpiexec)
prefix=mki-$$- # and then the host's address
hosts=(192.0.2.1 192.0.2.2)
link=mki0
work=$(mktemp -d)
made=()

clean_up() {
  for namespace in "${made[@]}"; do
    ip netns delete "$namespace"
  done
  rm -r "$work"
}
trap clean_up EXIT

for host in "${hosts[@]}"; do
  ip netns add "$prefix$host"
  made+=("$prefix$host")
done
ip link add $link netns "${made[0]}" type veth peer name $link netns "${made[1]}"
for host in "${hosts[@]}"; do
  ip -netns "$prefix$host" address add "$host/24" dev $link
  ip -netns "$prefix$host" link set $link up
  ip -netns "$prefix$host" link set lo up
done
# The kernel takes up to a second to report the carrier, and UCX ignores a link without one.
for namespace in "${made[@]}"; do
  timeout 10 sh -c "until ip -netns $namespace link show $link | grep -q 'state UP'; do sleep 0.1; done"
done

# What mpiexec calls in place of rsh, with a host and a command line.
cat >"$work/enter" <<TEXT
#!/bin/sh
host=\$1
shift
exec ip netns exec "$prefix\$host" sh -c "\$*"
TEXT
# UCX would otherwise notice that the hosts share their memory.
cat >"$work/mpiexec" <<TEXT
#!/bin/sh
exec ip netns exec "${made[0]}" "$mpiexec" -launcher rsh -launcher-exec "$work/enter" -iface $link \\
  -hosts ${hosts[0]},${hosts[1]} -genv UCX_TLS tcp,self -genv UCX_NET_DEVICES $link "\$@"
TEXT
chmod +x "$work/enter" "$work/mpiexec"

MKI_BUILD=$build MKI_MPIEXEC=$work/mpiexec python -m pytest -q "$tests" "${@:2}"

# Starting the ranks takes some kilobytes. Only tensors can have made it megabytes.
bytes=$(ip netns exec "${made[1]}" cat /sys/class/net/$link/statistics/rx_bytes)
echo "The second host received $bytes bytes over TCP."
((bytes > 1000000)) || { echo "That is too few: the tensors took another way." >&2 && exit 1; }
