#!/usr/bin/env bash
# The main step of action.yml, whose inputs are in the environment.
set -euo pipefail
read -ra args <<<"$PACKAGES"
read -ra flags <<<"$FLAGS"
if [ -n "$PREPARE" ] && [ "$COMMAND" != merge ]; then bash -euc "$PREPARE"; fi

out=.unflake status=0
case $COMMAND in
test)
	if [ -z "${KUBEBUILDER_ASSETS:-}" ]; then KUBEBUILDER_ASSETS=$(unflake assets); fi
	export KUBEBUILDER_ASSETS
	if [ -n "$BASE" ]; then args+=(--base "$BASE" --prepare "$PREPARE" --allow-flakes="$ALLOW_FLAKES"); fi
	unflake test "${args[@]}" --budget "${BUDGET:-5m}" -- "${flags[@]}" || status=$?
	;;
changed)
	if [ -f report/report.json ]; then args+=(--previous report --fail-new); fi
	unflake hunt "${args[@]}" --changed "$BASE" --quick --budget "${BUDGET:-15m}" -- "${flags[@]}" || status=$?
	;;
hunt)
	if [ -f report/report.json ]; then args+=(--previous report); fi
	# The merge decides whether the night has failed.
	unflake hunt "${args[@]}" --budget "${BUDGET:-30m}" --shard "$SHARD" --out "shards/${SHARD%/*}" -- "${flags[@]}" || true
	exit
	;;
merge)
	out=report
	unflake merge shards/* --out report --fail-new || status=$?
	;;
*)
	echo "::error::the command must be test, changed, hunt or merge"
	exit 2
	;;
esac

if [ -f "$out/summary.md" ]; then cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
if [ "$COMMAND" = changed ] && [ -f "$out/report.json" ]; then
	if unflake fix "$out" >"$RUNNER_TEMP/patch"; then
		# Lines that are indented cannot end the block.
		{ printf '\nVerified patches, for git apply:\n\n' && sed 's/^/    /' "$RUNNER_TEMP/patch"; } >>"$GITHUB_STEP_SUMMARY"
	elif [ $? != 1 ]; then
		echo "::error::unflake fix could not run"
		status=2
	fi
fi
exit "$status"
