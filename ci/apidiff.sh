#!/bin/sh
# apidiff.sh REVISION
# Fails if a program that compiles with the libraries of that release would not compile now.
set -eu
release=$1
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
GOBIN=$tmp go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261009195045-ca0d7ba23607
git cat-file -e "$release" 2>/dev/null || git fetch --quiet --unshallow
mkdir "$tmp/old"
git archive "$release" | tar -x -C "$tmp/old"
for package in harness fixtures fixtures/kueue; do
	(cd "$tmp/old/$package" && "$tmp/apidiff" -w "$tmp/api" .)
	broken=$(cd "$package" && "$tmp/apidiff" -incompatible "$tmp/api" .)
	if [ -n "$broken" ]; then
		printf '%s has changed since %s:\n%s\n' "$package" "$release" "$broken" >&2
		exit 1
	fi
done
