version: 2
package: example.com/shop/specs
spec: A parcel is then packed
steps: [A parcel is ordered]
holds:
- {actor: packer, until: waiting, patience: 300ms, for: 10s}
- kind: watch
  group: core
  resource: secrets
  object: 2
  time: 1
  until: {kind: test, verb: update, when: before, nth: 1}
  for: 1s
