version: 1
package: github.com/unflake/unflake/suites/incidents/gardener
module: suites
spec: Gardener, partial, keeps the replacement
flags: [-tags, defects]
holds:
# The late lifecycle lets the scaler give up first on a busy machine too.
- {kind: start, actor: lifecycle, for: 2s}
- {kind: request, actor: scaler, verb: update, when: after, nth: 1, for: 5s}
