version: 1
package: example.com/shop/specs
module: shop
spec: 'An order is packed [soon]: "now"'
after: [An order is placed]
flags: [-tags, integration]
holds:
- {kind: request, manager: 1, start: 2, actor: packer, resource: configmaps, verb: patch, when: before, nth: 3, for: 1.5s}
- {kind: watch, resource: configmaps, fault: relist}
failure: {id: x0123456789, at: "specs_test.go:21", says: Expected a stamp}
marginMs: 700
commit: 0123abcd4567
apiServer: v1.36.3
