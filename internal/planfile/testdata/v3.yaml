converge: true
holds:
- for: 10s
  from:
    kind: test
    verb: delete
  kind: read
  until: needed
- fact:
    name: main
    path: status.conditions[Active].status
    resource: queues
    value: "True"
  for: 10s
  kind: step
  step: 'It: Expect(c.Delete(ctx, order)).To(Succeed()) #abcdef'
  until: fact
package: example.com/shop
spec: An order is packed
version: 3
