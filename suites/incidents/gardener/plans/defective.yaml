version: 1
package: github.com/unflake/unflake/suites/incidents/gardener
module: suites
spec: Gardener, defective, keeps the replacement
flags: [-tags, defects]
holds:
- {kind: request, actor: pool, resource: machines, verb: delete, when: before, for: 3s}
