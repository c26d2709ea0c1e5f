apiServer: v1.36.3
commit: 7b71264b1e9d
failure:
  at: parcel_test.go:14
  id: x719735484a
  says: Expected to equal yes
holds:
- actor: packer
  for: 10s
  group: core
  kind: request
  manager: 1
  object: 1
  patience: 1.3s
  resource: configmaps
  start: 1
  time: 2
  until:
    actor: test
    group: core
    kind: test
    nth: 2
    resource: configmaps
    verb: get
  verb: patch
  when: before
marginMs: 59
package: example.com/traps
spec: A parcel is packed
version: 2
