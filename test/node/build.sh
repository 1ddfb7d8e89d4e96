#!/bin/sh
# Builds into bin/node what the tests on a real node need: their program, and an archive of each image.
set -eu
cd "$(dirname "$0")/../.."

# The last release, which the tests upgrade from.
released=ce75090

out=$PWD/bin/node
storage=$(mktemp -d)
trap 'rm -rf "$storage"' EXIT

# image NAME CONTAINERFILE CONTEXT
image() {
	set -- "$@" buildah --storage-driver=vfs --root="$storage/root" --runroot="$storage/run"
	name=$1 file=$2 context=$3
	shift 3
	rm -f "$out/images/$name.tar"
	"$@" build --quiet -f "$file" -t "localhost/$name:test" "$context" >/dev/null
	"$@" push --quiet "localhost/$name:test" "docker-archive:$out/images/$name.tar:localhost/$name:test"
}

# tend_image NAME SOURCE. It links statically with cgo, unlike `make image`, so that Go's build cache serves.
tend_image() {
	go build -C "$2" -buildvcs=false -ldflags '-s -w -linkmode external -extldflags "-static -Wl,--no-warnings"' -o "$out/$1/tend" ./cmd/tend
	chmod 755 "$out/$1/tend"
	image "$1" "$2/Containerfile" "$out/$1"
}

mkdir -p "$out/images" "$out/shell" "$out/source"
tend_image tend "$PWD"
if [ ! -f "$out/images/released.tar" ] || [ "$(cat "$out/source/commit")" != $released ]; then
	rm -rf "$out/source"
	git archive --prefix=source/ $released | tar -xC "$out"
	tend_image released "$out/source"
	echo $released >"$out/source/commit"
fi

cp "$(command -v busybox)" "$out/shell/busybox"
printf 'FROM scratch\nCOPY busybox /busybox\nENTRYPOINT ["/busybox", "sleep", "100000"]\n' >"$out/shell/Containerfile"
image shell "$out/shell/Containerfile" "$out/shell"

test/tools.sh >/dev/null
go test -c -tags node -vet=off -o "$out/node.test" ./test/node
