version: 1
package: github.com/unflake/unflake/suites/incidents/gce
module: suites
spec: GCE, defective, deletes every doomed instance
flags: [-tags, defects]
holds:
- {kind: watch, resource: instances, for: 3s}
