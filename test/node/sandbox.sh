#!/bin/sh
# Runs a command where it can start a kubelet and leave the machine as it was: in a child cgroup, in namespaces
# of its own, with a private /run, /var/lib and /var/log, and on a network with no uplink.
# Whatever it has started ends with it.
set -eu

fail() {
	echo "make test-node $*" >&2
	exit 1
}

# hierarchies prints, for each mounted one: its folder, its type, its options, and this process's cgroup in it.
hierarchies() {
	while IFS=: read -r _ controllers path; do
		if [ -z "$controllers" ]; then
			findmnt -rnf -t cgroup2 -o TARGET,FSTYPE | sed "s|\$| defaults $path|"
		else
			findmnt -rnf -t cgroup -O "$controllers" -o TARGET,FSTYPE | sed "s|\$| $controllers $path|"
		fi
	done </proc/self/cgroup
}

check() {
	if [ "$(uname -s)" != Linux ] || [ "$(id -u)" != 0 ]; then
		fail "needs Linux and root"
	fi
	for program in containerd ctr runc buildah busybox ip unshare findmnt /usr/lib/cni/bridge; do
		command -v $program >/dev/null ||
			fail "needs $program. On Debian: apt-get install containerd runc containernetworking-plugins buildah busybox-static iproute2"
	done
	! ldd "$(command -v busybox)" >/dev/null 2>&1 || fail "needs a static busybox. On Debian: apt-get install busybox-static"
	unshare --net --mount --pid --uts --ipc --cgroup --fork true || fail "needs to make namespaces, which is refused here"
	# Under cgroup v2, a cgroup with processes of its own passes no controllers on.
	[ ! -f /sys/fs/cgroup/cgroup.controllers ] || fail "needs cgroup v1, and this machine has only v2"
}

outside() {
	scratch=$(mktemp -d)
	hierarchies | sed "s|/*\$|/tend-node-$$|" >"$scratch/cgroups"
	trap clean_up EXIT
	trap 'exit 1' HUP INT TERM
	while read -r folder _ _ path; do
		mkdir "$folder$path"
		for file in cpuset.cpus cpuset.mems; do
			[ ! -f "$folder$path/$file" ] || cat "$folder$path/../$file" >"$folder$path/$file"
		done
	done <"$scratch/cgroups"
	"$0" --join "$scratch" "$@"
}

clean_up() {
	while read -r folder _ _ path; do
		[ ! -d "$folder$path" ] || find "$folder$path" -depth -type d -exec rmdir {} + || echo "$folder$path is left" >&2
	done <"$scratch/cgroups"
	rm -rf "$scratch"
}

join() {
	while read -r folder _ _ path; do
		echo $$ >"$folder$path/cgroup.procs"
	done <"$1/cgroups"
	exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$0" --inside "$@"
}

inside() {
	[ $$ = 1 ] || fail "is not in namespaces of its own"
	scratch=$1
	shift
	mount -t sysfs sysfs /sys
	mount -t tmpfs tmpfs /sys/fs/cgroup
	while read -r folder type options _; do
		mkdir "$folder"
		mount -t "$type" -o "$options" cgroup "$folder"
	done <"$scratch/cgroups"
	for folder in /run /var/lib /var/log; do
		mkdir -p "$scratch$folder"
		mount --bind "$scratch$folder" $folder
	done
	# The kubelet insists on these, which belong to the whole machine.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$(mktemp -p "$scratch")
		echo "${setting#*=}" >"$file"
		mount --bind "$file" "/proc/sys/${setting%=*}"
	done
	hostname node
	ip link set lo up
	# The API server listens on its Service's address, so no proxy is needed.
	ip address add 10.0.0.1/32 dev lo
	ip link add pods type bridge
	ip address add 10.1.0.1/24 dev pods
	ip link set pods up
	# The shell stays, to reap orphans.
	TEND_NODE_SANDBOX=1 TMPDIR=/run "$@" || exit
}

case ${1:---check} in
--check) check ;;
--join | --inside)
	stage=${1#--}
	shift
	"$stage" "$@"
	;;
*)
	check
	outside "$@"
	;;
esac
