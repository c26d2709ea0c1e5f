version: 1
package: github.com/unflake/unflake/suites/incidents/gardener
module: suites
spec: Gardener, partial, keeps the replacement
flags: [-tags, defects]
holds:
- {kind: request, actor: scaler, resource: pools, when: before, nth: 1, for: 3s}
