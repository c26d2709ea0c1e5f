#!/bin/sh
# nightly.sh SHARDS DIR HUNT-ARGUMENTS...
# The steps of a nightly job on one machine: each shard in turn, then the merge into
# DIR/report, which the next night takes as its previous report.
set -eu
shards=$1 dir=$2
shift 2
unflake=${UNFLAKE:-unflake}
if [ -f "$dir/report/report.json" ]; then
	set -- --previous "$dir/report" "$@"
fi
rm -rf "$dir/shards"
i=0
while [ "$i" -lt "$shards" ]; do
	# The merge decides whether the night has failed.
	"$unflake" hunt --shard "$i/$shards" --out "$dir/shards/$i" "$@" || true
	i=$((i + 1))
done
exec "$unflake" merge "$dir"/shards/* --out "$dir/report" --fail-new
