---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: machines.gardener.unflake.test
spec:
  group: gardener.unflake.test
  names:
    kind: Machine
    listKind: MachineList
    plural: machines
    singular: machine
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Machine is one machine of the pool in its namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          born:
            format: date-time
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          marked:
            description: Marked asks that this machine goes first.
            type: boolean
          metadata:
            type: object
          phase:
            description: Phase is how far a machine has come. It is empty while the
              machine is pending.
            type: string
          serial:
            description: Serial counts the machines of the pool, from 1.
            type: integer
        type: object
    served: true
    storage: true
