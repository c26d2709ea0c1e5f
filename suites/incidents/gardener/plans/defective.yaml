version: 1
package: github.com/unflake/unflake/suites/incidents/gardener
module: suites
spec: Gardener, defective, keeps the replacement
flags: [-tags, defects]
holds:
# The late scaler lets the machine fail first on a busy machine too.
- {kind: start, actor: scaler, for: 2s}
- {kind: request, actor: pool, resource: machines, verb: delete, when: before, for: 5s}
