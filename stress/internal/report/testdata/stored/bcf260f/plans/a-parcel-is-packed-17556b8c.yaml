apiServer: v1.36.3
commit: 7b71264b1e9d
failure:
  at: parcel_test.go:14
  id: x719735484a
  says: Expected to equal yes
holds:
- actor: packer
  for: 2.74s
  kind: request
  manager: 1
  resource: configmaps
  start: 1
  verb: patch
  when: after
marginMs: 48
package: example.com/traps
spec: A parcel is packed
version: 1
