#!/bin/sh
# dist.sh VERSION DIR: builds an archive for each platform, and their checksums.
set -eu
version=$1 dir=$2
mkdir -p "$dir"
for platform in linux_amd64 linux_arm64 darwin_amd64 darwin_arm64; do
	CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} go build -trimpath -o "$dir/unflake" \
		-ldflags "-s -w -X github.com/unflake/unflake/stress/internal/cli.version=$version" ./stress/cmd/unflake
	tar -czf "$dir/unflake_${version}_$platform.tar.gz" README.md -C "$dir" unflake
	rm "$dir/unflake"
done
cd "$dir"
sum=$(command -v sha256sum || echo shasum -a 256)
$sum unflake_"$version"_*.tar.gz >checksums.txt
