version: 1
package: github.com/unflake/unflake/suites/incidents/metal3
module: suites
spec: Metal3, defective, reboots an unhealthy host once
flags: [-tags, defects]
holds:
- {kind: request, actor: power, resource: nodes, verb: create, when: before, for: 3s}
